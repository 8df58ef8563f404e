package diskuse

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// standardInfo is Windows' FILE_STANDARD_INFO.
type standardInfo struct {
	allocationSize int64
	_              int64
	links          uint32
	_              [4]byte
}

// allocationOf is zero for a file that cannot be read.
func allocationOf(name string) allocation {
	file, err := os.OpenFile(name, os.O_RDONLY|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return allocation{}
	}
	defer file.Close()
	handle := windows.Handle(file.Fd())
	var standard standardInfo
	err = windows.GetFileInformationByHandleEx(handle, windows.FileStandardInfo, (*byte)(unsafe.Pointer(&standard)), uint32(unsafe.Sizeof(standard)))
	if err != nil {
		return allocation{}
	}
	var identity windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(handle, &identity) != nil {
		return allocation{}
	}
	index := uint64(identity.FileIndexHigh)<<32 | uint64(identity.FileIndexLow)
	return allocation{id: [2]uint64{uint64(identity.VolumeSerialNumber), index}, bytes: standard.allocationSize, links: uint64(standard.links)}
}
