package git

import (
	"bufio"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"dshbridge/tools/internal/disk"
)

// A BlobReader reads many blobs without a process for each.
type BlobReader struct {
	sizes    *batch
	contents *batch
	stream   func(id string) (io.ReadCloser, error)
}

// Blobs returns a reader that works until it is closed or ctx ends.
func (g Repo) Blobs(ctx context.Context) (*BlobReader, error) {
	sizes, err := g.startBatch(ctx, "--batch-check")
	if err != nil {
		return nil, err
	}
	contents, err := g.startBatch(ctx, "--batch")
	if err != nil {
		sizes.Close()
		return nil, err
	}
	stream := func(id string) (io.ReadCloser, error) { return g.streamBlob(ctx, id) }
	return &BlobReader{sizes: sizes, contents: contents, stream: stream}, nil
}

// Data returns a blob. A large one is not read yet.
func (b *BlobReader) Data(id string) (disk.Data, error) {
	size, err := b.sizes.ask(id)
	if err != nil {
		return disk.Data{}, err
	}
	if size > disk.MaxSmall {
		return disk.NewData(size, func() (io.ReadCloser, error) { return b.stream(id) })
	}
	if _, err := b.contents.ask(id); err != nil {
		return disk.Data{}, err
	}
	data := make([]byte, size+1) // A newline follows.
	_, err = io.ReadFull(b.contents.out, data)
	return disk.Bytes(data[:size]), err
}

// Close ends the reader's processes.
func (b *BlobReader) Close() {
	b.sizes.Close()
	b.contents.Close()
}

// SmallBlob returns nil for a blob that is over disk.MaxSmall, or cannot be read.
func (g Repo) SmallBlob(ctx context.Context, id string) []byte {
	blob, err := g.streamBlob(ctx, id)
	if err != nil {
		return nil
	}
	defer blob.Close()
	data, err := io.ReadAll(io.LimitReader(blob, disk.MaxSmall+1))
	if err != nil {
		return nil
	}
	return disk.Bytes(data).Small()
}

// IsBlob reports whether data is exactly the blob with this id, which need not be at hand.
func IsBlob(data disk.Data, id string) bool {
	sum := sha1.New()
	if len(id) == hex.EncodedLen(sha256.Size) {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", data.Size())
	_, err := data.WriteTo(sum)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == id
}

// streamBlob inflates a loose object itself, since git would map all of its file into memory.
func (g Repo) streamBlob(ctx context.Context, id string) (io.ReadCloser, error) {
	for _, store := range slices.Concat([]string{g.Objects}, g.Alternates) {
		file, _, err := disk.OpenRegular(os.OpenFile, filepath.Join(store, id[:2], id[2:]))
		if err == nil {
			return inflate(file)
		}
	}
	return start(g.Command(ctx, "cat-file", "blob", id))
}

// inflate reads a loose object from the end of its header.
func inflate(file *os.File) (io.ReadCloser, error) {
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	object := bufio.NewReader(inflated)
	if _, err := object.ReadSlice(0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{object, file}, nil
}

// A process is a running command, read through its output.
type process struct {
	io.Reader
	cmd *exec.Cmd
}

func start(cmd *exec.Cmd) (*process, error) {
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{Reader: out, cmd: cmd}, cmd.Start()
}

// Close ends the command, finished or not.
func (p *process) Close() error {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	return nil
}

// A batch is a git cat-file that answers one object at a time.
type batch struct {
	*process
	in  io.Writer
	out *bufio.Reader
}

func (g Repo) startBatch(ctx context.Context, mode string) (*batch, error) {
	cmd := g.Command(ctx, "cat-file", mode)
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	running, err := start(cmd)
	if err != nil {
		return nil, err
	}
	return &batch{process: running, in: in, out: bufio.NewReader(running)}, nil
}

// ask reads the first line of the answer, which gives a blob's size.
func (b *batch) ask(id string) (size int64, err error) {
	if _, err := fmt.Fprintln(b.in, id); err != nil {
		return 0, err
	}
	header, err := b.out.ReadString('\n')
	if err == nil {
		_, err = fmt.Sscanf(header, id+" blob %d", &size)
	}
	if err != nil {
		return 0, fmt.Errorf("git cannot read object %s: %w", id, err)
	}
	return size, nil
}
