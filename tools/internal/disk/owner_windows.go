package disk

import "io/fs"

// OwnerOf is nil: on Windows a new file takes its rights from its folder.
func OwnerOf(fs.FileInfo) *Owner { return nil }

// OwnerIn is nil, as OwnerOf is.
func OwnerIn(fs.FileInfo) *Owner { return nil }
