package connect

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// killTree ends a process and its descendants: dsh.cmd is run by cmd.exe, whose end leaves Node.
func killTree(pid int) { killDescendant(uint32(pid), 0) }

// killDescendant spares a process that is older than its parent. That is the child of an earlier
// process with the same id.
func killDescendant(pid uint32, parentCreated int64) {
	process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return
	}
	defer func() { _ = windows.CloseHandle(process) }() // Until then no other process can get the id.
	var created, unused windows.Filetime
	if windows.GetProcessTimes(process, &created, &unused, &unused, &unused) != nil || created.Nanoseconds() < parentCreated {
		return
	}
	_ = windows.TerminateProcess(process, 1) // first, so that it starts no more
	for _, child := range childrenOf(pid) {
		killDescendant(child, created.Nanoseconds())
	}
}

func childrenOf(pid uint32) (children []uint32) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if entry.ParentProcessID == pid {
			children = append(children, entry.ProcessID)
		}
	}
	return children
}
