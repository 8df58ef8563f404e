package disk

import (
	"strconv"
)

// DeletionsFirst orders changes so that there is room where a file and a folder swap.
func DeletionsFirst[T any](changes []T, stays func(T) bool) []T {
	var deletions, rest []T
	for _, change := range changes {
		if stays(change) {
			rest = append(rest, change)
		} else {
			deletions = append(deletions, change)
		}
	}
	return append(deletions, rest...)
}

// A RawPath survives JSON even if it is not UTF-8.
type RawPath string

func (p RawPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *RawPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(string(text))
	*p = RawPath(path)
	return err
}
