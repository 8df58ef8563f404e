//go:build unix

package connect

import "syscall"

const errRefused = syscall.ECONNREFUSED

// killTree ends a detached process and its group, since `dsh` may be a script that waits for Node.
func killTree(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }
