package worktree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// borrow places the objects of the stores in from into the store to, so that
// they outlive the owner's garbage collection. Place is os.Link or the like.
func borrow(ctx context.Context, from []string, to string, place func(from, to string) error) (err error) {
	// A file that vanishes has just been repacked, and the next round finds it.
	for range 3 {
		if err = borrowOnce(ctx, from, to, place); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func borrowOnce(ctx context.Context, from []string, to string, place func(from, to string) error) error {
	for _, store := range from {
		folders, err := os.ReadDir(store)
		if err != nil {
			return err
		}
		var loose errgroup.Group
		loose.SetLimit(4)
		for _, folder := range folders {
			if name := folder.Name(); len(name) == 2 {
				loose.Go(func() error { return borrowFolder(ctx, filepath.Join(store, name), filepath.Join(to, name), place) })
			}
		}
		// Packs come last, since objects move from loose files into them.
		if err := loose.Wait(); err != nil {
			return err
		}
		if packs := filepath.Join(store, "pack"); exists(packs) {
			if err := borrowFolder(ctx, packs, filepath.Join(to, "pack"), place); err != nil {
				return err
			}
		}
	}
	return nil
}

func borrowFolder(ctx context.Context, from, to string, place func(from, to string) error) error {
	files, err := os.ReadDir(from)
	if err := errors.Join(err, ctx.Err(), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		isPack := !strings.HasPrefix(name, ".") && (strings.HasSuffix(name, ".pack") || strings.HasSuffix(name, ".idx"))
		if !file.Type().IsRegular() || !isPack && strings.Trim(name, "0123456789abcdef") != "" {
			continue
		}
		if err := place(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyObject(from, to)
}

// copyObject skips one that is already there, so it must never leave half of one.
func copyObject(from, to string) error {
	if exists(to) {
		return nil
	}
	if err := copyFile(from, to+".tmp"); err != nil {
		return err
	}
	return whileBusy(func() error { return os.Rename(to+".tmp", to) })
}

// keep copies the blobs of entries into g's own object store.
func (g git) keep(ctx context.Context, entries []entry) error {
	var ids strings.Builder
	for _, e := range entries {
		if e.present() {
			ids.WriteString(e.id + "\n")
		}
	}
	if ids.Len() == 0 {
		return nil
	}
	cmd := g.command(ctx, "pack-objects", "-q", "--window=0", filepath.Join(g.objects, "pack", "pack"))
	cmd.Stdin = strings.NewReader(ids.String())
	_, err := output(ctx, cmd)
	return err
}

// blobReader reads many blobs through one process.
type blobReader struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (g git) blobs(ctx context.Context) (*blobReader, error) {
	cmd := g.command(ctx, "cat-file", "--batch")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &blobReader{cmd, in, bufio.NewReader(out)}, cmd.Start()
}

func (b *blobReader) read(id string) ([]byte, error) {
	if _, err := fmt.Fprintln(b.in, id); err != nil {
		return nil, err
	}
	header, err := b.out.ReadString('\n')
	var size int
	if err == nil {
		_, err = fmt.Sscanf(header, id+" blob %d", &size)
	}
	if err != nil {
		return nil, fmt.Errorf("git cannot read object %s: %w", id, err)
	}
	data := make([]byte, size+1) // a newline follows
	_, err = io.ReadFull(b.out, data)
	return data[:size], err
}

func (b *blobReader) close() {
	_ = b.cmd.Process.Kill()
	_ = b.cmd.Wait()
}
