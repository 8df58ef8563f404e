package disk

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
)

const (
	// MaxSmall is the size up to which Data is held in memory.
	MaxSmall = 1 << 20
	// holeSize is the least that file systems leave out of a sparse file.
	holeSize = 4096
)

// ErrChanged is for Data that no longer has the size that it had.
var ErrChanged = errors.New("a file changed while it was being read; try again")

// Data is a file's bytes. Large data stays where it is and is read in pieces each time that it is
// needed, so that memory does not follow a file's size. The zero Data is empty.
type Data struct {
	size  int64
	bytes []byte
	open  func() (io.ReadCloser, error) // nil if the data is in memory
}

// Bytes is Data that is already in memory.
func Bytes(data []byte) Data { return Data{size: int64(len(data)), bytes: data} }

// NewData is the Data that open yields, as often as it is called. Small data is read at once.
func NewData(size int64, open func() (io.ReadCloser, error)) (Data, error) {
	data := Data{size: size, open: open}
	if size > MaxSmall {
		return data, nil
	}
	all, err := data.ReadAll()
	return Bytes(all), err
}

// FileData is the Data of a regular file. The opener is os.OpenFile, or that of a root that stays open.
func FileData(opener func(string, int, fs.FileMode) (*os.File, error), name string) (Data, error) {
	file, info, err := OpenRegular(opener, name)
	if err != nil {
		return Data{}, err
	}
	defer file.Close()
	if info.Size() <= MaxSmall {
		all, err := io.ReadAll(file)
		return Bytes(all), err
	}
	return NewData(info.Size(), func() (io.ReadCloser, error) {
		file, _, err := OpenRegular(opener, name)
		return file, err
	})
}

// Size is in bytes.
func (d Data) Size() int64 { return d.size }

// IsLarge reports whether the data is over MaxSmall.
func (d Data) IsLarge() bool { return d.size > MaxSmall }

// Small returns the bytes, or nil for large data.
func (d Data) Small() []byte {
	if d.IsLarge() {
		return nil
	}
	return d.bytes
}

// Open reads the data from its start.
func (d Data) Open() (io.ReadCloser, error) {
	if d.open == nil {
		return io.NopCloser(bytes.NewReader(d.bytes)), nil
	}
	return d.open()
}

// WriteTo writes exactly Size bytes, or fails.
func (d Data) WriteTo(w io.Writer) (int64, error) {
	if d.open == nil {
		written, err := w.Write(d.bytes)
		return int64(written), err
	}
	in, err := d.open()
	if err != nil {
		return 0, err
	}
	defer in.Close()
	written, err := io.Copy(w, io.LimitReader(in, d.size))
	if err != nil {
		return written, err
	}
	more, _ := in.Read(make([]byte, 1))
	if written < d.size || more > 0 {
		return written, ErrChanged
	}
	return written, nil
}

// ReadAll brings all of the data into memory.
func (d Data) ReadAll() ([]byte, error) {
	if d.open == nil {
		return d.bytes, nil
	}
	all := bytes.NewBuffer(make([]byte, 0, d.size+bytes.MinRead))
	_, err := d.WriteTo(all)
	return all.Bytes(), err
}

// Head returns up to limit bytes from the start.
func (d Data) Head(limit int64) ([]byte, error) {
	in, err := d.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(io.LimitReader(in, limit))
}

// Digest is the SHA-256, in hexadecimal.
func (d Data) Digest() (string, error) {
	sum := sha256.New()
	_, err := d.WriteTo(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Equal compares byte for byte. Data that cannot be read is equal to nothing.
func (d Data) Equal(other Data) bool {
	if d.size != other.size {
		return false
	}
	in, err := other.Open()
	if err != nil {
		return false
	}
	defer in.Close()
	_, err = d.WriteTo(&comparer{with: in})
	return err == nil
}

var errDiffers = errors.New("the bytes differ")

// A comparer fails at the first write that is not what it reads.
type comparer struct {
	with   io.Reader
	buffer bytes.Buffer
}

func (c *comparer) Write(piece []byte) (int, error) {
	c.buffer.Reset()
	if _, err := io.CopyN(&c.buffer, c.with, int64(len(piece))); err != nil {
		return 0, err
	}
	if !bytes.Equal(piece, c.buffer.Bytes()) {
		return 0, errDiffers
	}
	return len(piece), nil
}

// WriteData adds data at a file's position, which must be its end. Runs of zeros in large data
// become holes, so that a sparse file stays sparse.
func WriteData(file *os.File, data Data) error {
	if !data.IsLarge() {
		_, err := data.WriteTo(file)
		return err
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if _, err := data.WriteTo(sparseWriter{io.NewOffsetWriter(file, start)}); err != nil {
		return err
	}
	end := start + data.size
	_, err = file.Seek(end, io.SeekStart)
	return errors.Join(err, file.Truncate(end)) // The data may end in a hole.
}

// A sparseWriter seeks past blocks of zeros.
type sparseWriter struct{ out io.WriteSeeker }

func (s sparseWriter) Write(piece []byte) (int, error) {
	for rest := piece; len(rest) > 0; {
		filled := leadingBlocks(rest, false)
		if _, err := s.out.Write(rest[:filled]); err != nil {
			return 0, err
		}
		hole := leadingBlocks(rest[filled:], true)
		if _, err := s.out.Seek(int64(hole), io.SeekCurrent); err != nil {
			return 0, err
		}
		rest = rest[filled+hole:]
	}
	return len(piece), nil
}

// leadingBlocks is the length of the first blocks that are all zeros, or of those that are not.
func leadingBlocks(data []byte, zeros bool) int {
	length := 0
	for length < len(data) {
		block := data[length:min(length+holeSize, len(data))]
		isZeros := bytes.Count(block, []byte{0}) == len(block)
		if isZeros != zeros {
			break
		}
		length += len(block)
	}
	return length
}
