package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/task"
	"dshbridge/tools/toolchain"
)

// secretName matches the variables that DSH keeps from every command.
var secretName = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASSWORD`)

type initCmd struct{ checkPermissionFlag }

func (c initCmd) Run(a *app) error { return explain(c.writeAndTry(a), "") }

func (c initCmd) writeAndTry(a *app) error {
	permission, err := c.checkPermission()
	if err != nil {
		return err
	}
	top := checkoutTop()
	if top == "" {
		return errors.New("this is no git checkout, so a task can have no copy of it. Run init in your project, or git init first")
	}
	written, err := toolchain.Init(top)
	if err != nil {
		return err
	}
	if path := filepath.Join(top, toolchain.SettingsFile); written {
		fmt.Fprintln(stdout, "Wrote", path)
	} else {
		fmt.Fprintln(stdout, "Kept", path, "as it is.")
	}
	tried, err := a.tasks.Try(a.ctx, top, permission, func(what, command string) {
		fmt.Fprintf(stdout, "Trying %s in a fresh copy:\n%s\n", what, strings.Join(quoted(command), "\n"))
	})
	warn(tried.Warning)
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, strings.Join(triedLines(tried, os.Environ()), "\n"))
	if tried.Failure != nil {
		return errReported
	}
	return nil
}

// triedLines say that a project is ready, or what its copy may be missing.
func triedLines(tried task.Tried, environment []string) []string {
	const again = "run dshbridge init again."
	switch {
	case tried.Failure == nil && tried.Settings.Check == "":
		return []string{"There is no check, so a task's work would land untested. Write the command that tests this project after check: in that file, and " + again}
	case tried.Failure == nil:
		return []string{commands("The check passes in a copy. To hand over a task, or a list of them:", `run "…"`, "run --each FILE")}
	}
	lines := append([]string{"It failed: " + tried.Failure.Reason + "."}, failingOutput(tried.Failure)...)
	if len(tried.NotCopied) > 0 {
		lines = append(lines, "Your checkout has what the copy lacks: "+someOf(tried.NotCopied)+".",
			"  Have setup make what is needed, or name ignored files in "+toolchain.SettingsFile+", as in include: [.env.test]")
	}
	if tried.Failure.Denied {
		lines = append(lines, "The sandbox denied a write outside the copy. Point the command at a folder within it.",
			"  Only the check can do without the sandbox, as for Docker: give init and run --max-permission danger-full-access --check-permission danger-full-access")
	}
	if dropped := secretNames(environment); len(dropped) > 0 {
		lines = append(lines, "DSH gives a command no variable with KEY, TOKEN, SECRET or PASSWORD in its name, such as your "+someOf(dropped)+".",
			"  If a private registry needs one, put it into that tool's own settings in your home folder, such as ~/.npmrc or ~/.netrc.")
	}
	return append(lines, "If it fails in your checkout too, mend that first. Then "+again)
}

// secretNames leaves out DSH's own variables, which no project needs.
func secretNames(environment []string) (names []string) {
	for _, variable := range environment {
		name, _, _ := strings.Cut(variable, "=")
		if secretName.MatchString(name) && !strings.HasPrefix(name, "DSH_") && !strings.HasPrefix(name, "DEEPSEEK_") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
