package disk

import (
	"os"
	"path/filepath"
)

// An Owner is a file's user and group, on systems where they are numbers.
type Owner struct {
	User  int `json:"user"`
	Group int `json:"group"`
}

// Give passes a file to the owner as far as this process may: only root can change the user, and
// any member the group. Chown is the Lchown of os or of a root. A nil Owner changes nothing.
func (o *Owner) Give(chown func(name string, user, group int) error, name string) {
	if o != nil && chown(name, o.User, o.Group) != nil {
		_ = chown(name, keepUser, o.Group)
	}
}

// keepUser is the user that chown takes for "no change".
const keepUser = -1

// GiveToFolderOwner gives a new file the owner that OwnerIn chooses.
func GiveToFolderOwner(name string) {
	folder, _ := os.Stat(filepath.Dir(name)) // Without it, the owner stays.
	OwnerIn(folder).Give(os.Lchown, name)
}

// Missing returns a path and the folders above it as far as they are not there, the highest first.
func Missing(name string) []string {
	if Exists(name) || name == filepath.Dir(name) {
		return nil
	}
	return append(Missing(filepath.Dir(name)), name)
}

// MakeFolders is os.MkdirAll among someone else's files.
func MakeFolders(name string) error {
	missing := Missing(name)
	err := os.MkdirAll(name, 0o777)
	for _, folder := range missing {
		GiveToFolderOwner(folder)
	}
	return err
}
