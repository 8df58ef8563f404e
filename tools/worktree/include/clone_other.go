//go:build !darwin

package include

import "os"

func clone(*os.File, *os.Root, string) bool { return false }
