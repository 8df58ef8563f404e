// Package detach starts a process that outlives its parent, its terminal and its client.
package detach
