package disk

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
