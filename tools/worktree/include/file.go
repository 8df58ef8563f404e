package include

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// maxTextBytes is the size of the largest text whose paths are pointed at the copy.
const maxTextBytes = 256 << 20

var errTooLarge = errors.New("the text names the checkout, and is too large to rewrite")

// file brings one file. If it names the checkout, text is pointed at the copy, and a binary file is
// left out for the build to make again.
func (c *Copier) file(at place, name string, info fs.FileInfo) error {
	in, err := at.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe by now
	if err != nil {
		return err
	}
	defer in.Close()
	content := io.LimitReader(in, info.Size()) // which Linux clones where the file system can
	switch c.kindNamingCheckout(in, at.path, info.Size()) {
	case kindCompiled, kindData:
		c.list(&c.Built, path.Join(at.path, name))
		return nil
	case kindText:
		if info.Size() > maxTextBytes {
			return errTooLarge
		}
		text, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		content = bytes.NewReader(c.Redirect.Text(text))
	case kindHarmless:
		if clone(in, at.to, name) {
			return c.setTime(at, name, info)
		}
	}
	out, err := at.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close(), c.setTime(at, name, info))
}

type kind int

const (
	kindHarmless kind = iota // comes as it is
	kindText
	kindCompiled
	kindData
)

// compiledMagic are the first bytes of files that a build runs, links or trusts.
var compiledMagic = []string{
	"\x7fELF", "!<arch>\n", "!<thin>\n",
	"\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", // Mach-O, and Java's classes
	"MZ", "\x64\x86", "\x64\xaa", // Windows' programs and objects
	"gpch", "CPCH", "BC\xc0\xde", // precompiled headers and LLVM's bitcode
	"rust\x00", "# ninjadeps\n",
}

// harmlessMagic are those of files that may name the checkout, and that no build makes again:
// a database, and git's index and packs.
var harmlessMagic = []string{"SQLite format 3", "DIRC", "PACK"}

// maxDataBytes is more than a build tool keeps in a file of its state. Larger data is cloned unread.
const maxDataBytes = 64 << 20

func kindOf(start []byte, size int64) kind {
	begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case bytes.IndexByte(start[:min(len(start), 8000)], 0) < 0: // git's own test
		return kindText
	case slices.ContainsFunc(compiledMagic, begins):
		return kindCompiled
	case slices.ContainsFunc(harmlessMagic, begins) || size > maxDataBytes:
		return kindHarmless
	}
	return kindData
}

const chunkBytes = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// kindNamingCheckout returns the kind of a file in folder if it leads to the checkout, and else kindHarmless.
func (c *Copier) kindNamingCheckout(file *os.File, folder string, size int64) kind {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	length, _ := file.ReadAt(chunk[:], 0) // copying reports a failure
	found := kindOf(chunk[:length], size)
	if found == kindHarmless || c.staysAsInstalled(folder, found) {
		return kindHarmless
	}
	for offset := int64(0); ; {
		switch {
		case found == kindText && len(c.Redirect.mentions(chunk[:length])) > 0:
			return found
		case found != kindText && c.Redirect.isNamedIn(chunk[:length], found):
			return found
		case length < chunkBytes:
			return kindHarmless
		}
		offset += chunkBytes - 2*maxPathBytes // so that no path is missed between two chunks
		length, _ = file.ReadAt(chunk[:], offset)
	}
}

// staysAsInstalled reports whether a file belongs to a package in node_modules, and is best left alone.
// No test would build a native addon again, and where the checkout is /app, that is a route in many a package.
func (c *Copier) staysAsInstalled(folder string, found kind) bool {
	const modules = "node_modules/"
	at := strings.LastIndex(folder, modules)
	isPackage := at >= 0 && !strings.HasPrefix(folder[at+len(modules):], ".")
	return isPackage && (found != kindText || c.Redirect.isShort())
}
