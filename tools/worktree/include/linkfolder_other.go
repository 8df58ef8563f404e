//go:build !windows

package include

import "os"

// LinkFolder makes name lead to the folder target, in a way that needs no privilege.
func LinkFolder(target, name string) error { return os.Symlink(target, name) }
