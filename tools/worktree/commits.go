package worktree

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// committer is the user, now, as a commit names them.
func (r *repository) committer() string {
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ").Replace
	now := time.Now()
	return fmt.Sprintf("%s <%s> %d %s", plain(cmp.Or(r.settings["user.name"], "dshbridge")),
		plain(cmp.Or(r.settings["user.email"], "dshbridge@localhost")), now.Unix(), now.Format("-0700"))
}
