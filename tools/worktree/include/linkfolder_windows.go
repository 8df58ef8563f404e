package include

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// LinkFolder makes name lead to the folder target, in a way that needs no privilege: as a junction.
func LinkFolder(target, name string) error {
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(name), target)
	}
	if err := os.Mkdir(name, 0o700); err != nil {
		return err
	}
	if err := setJunction(name, target); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

func setJunction(name, target string) error {
	folder, err := os.OpenFile(name, os.O_WRONLY|windows.O_FILE_FLAG_OPEN_REPARSE_POINT|windows.O_FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	substitute, err := windows.UTF16FromString(`\??\` + target)
	if err != nil {
		return err
	}
	printed := substitute[len(`\??\`):]

	// A REPARSE_DATA_BUFFER for a mount point. Sizes are in bytes, and a name's size leaves out its NUL.
	substituteSize := uint16(2 * len(substitute))
	printedSize := uint16(2 * len(printed))
	words := []uint16{8 + substituteSize + printedSize, 0, 0, substituteSize - 2, substituteSize, printedSize - 2}
	words = append(words, substitute...)
	words = append(words, printed...)
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	for _, word := range words {
		data = binary.LittleEndian.AppendUint16(data, word)
	}
	var returned uint32
	return windows.DeviceIoControl(windows.Handle(folder.Fd()), windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, &returned, nil)
}
