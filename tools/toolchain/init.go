package toolchain

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Init writes SettingsFile from what it finds at the top of a checkout, unless there is one.
func Init(top string) (written bool, err error) {
	if err := refuseOtherSpelling(top); err != nil {
		return false, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return false, err
	}
	defer root.Close()
	content := render(propose(root))
	file, err := root.OpenFile(SettingsFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(SettingsFile)
		return false, err
	}
	return true, nil
}

func render(r recipe) string {
	var out strings.Builder
	out.WriteString("# Defaults for the tasks that dshbridge runs in this project.\n")
	out.WriteString("\n# Runs once in each task's copy, before the agent starts. A copy has no ignored files.\n")
	writeCommands(&out, "setup", r.setup, "make deps")
	out.WriteString("\n# Must pass before a task's work reaches your files. For several commands, write | and one in each line below.\n")
	writeCommands(&out, "check", r.check, "make test")
	out.WriteString("\n# Ignored files that a copy needs, written as in .gitignore. The agent can read them.\n")
	if len(r.include) == 0 {
		out.WriteString("# include: [.env.test]\n")
	} else {
		list, _ := json.Marshal(r.include)
		fmt.Fprintf(&out, "include: %s\n", list)
	}
	out.WriteString("\n# Files that the agent must not change, and limits for each prompt and each run of the check.\n")
	out.WriteString("# protect: [tests/]\n# max_cost_usd: 2\n# check_minutes: 30\n")
	return out.String()
}

func writeCommands(out *strings.Builder, key string, commands []string, example string) {
	switch len(commands) {
	case 0:
		fmt.Fprintf(out, "# %s: %s\n", key, example)
	case 1:
		scalar, _ := yaml.Marshal(commands[0])
		fmt.Fprintf(out, "%s: %s", key, scalar)
	default:
		fmt.Fprintf(out, "%s: |\n  %s\n", key, strings.Join(commands, "\n  "))
	}
}
