// Package textfile decodes the text that people give the bridge, in a file or on standard input: UTF-8, or UTF-16
// with its byte order mark, as PowerShell writes it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshbridge/internal/atomicfile"
)

// ErrEncoding is for any other encoding, and for data that is no text.
var ErrEncoding = errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark. Convert it to UTF-8")

// Decode gives data as UTF-8 without a byte order mark. Its error begins with name.
func Decode(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 { // UTF-16 without its mark can be valid UTF-8, full of NULs
		return nil, fmt.Errorf("%s %w", name, ErrEncoding)
	}
	return text, nil
}

// Read is [atomicfile.Read] followed by [Decode].
func Read(path string) ([]byte, error) {
	data, err := atomicfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}
