package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const longestWait = 50 * time.Minute

// A Flag is one of the bridge's settings, as arguments.
type Flag struct {
	Name, Variable string
	Args           []string // none for a setting that is to go
}

func (f Flag) value() string {
	if len(f.Args) == 0 {
		return ""
	}
	return strings.TrimPrefix(f.Args[len(f.Args)-1], "--"+f.Name+"=")
}

type flagList []Flag

// parseFlags needs no grammar, so it also keeps a flag that only another release knows.
func parseFlags(args []string) (flags flagList) {
	if i := slices.Index(args, "stdio"); i >= 0 {
		args = slices.Delete(slices.Clone(args), i, i+1)
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") || flags == nil {
			name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
			flags = append(flags, Flag{Name: name})
		}
		last := &flags[len(flags)-1]
		last.Args = append(last.Args, arg)
	}
	return flags
}

// get returns the last flag of that name, which is the one that counts.
func (l flagList) get(name string) (Flag, bool) {
	for _, flag := range slices.Backward(l) {
		if flag.Name == name {
			return flag, true
		}
	}
	return Flag{}, false
}

func (l flagList) with(flag Flag) flagList {
	same := func(other Flag) bool { return other.Name == flag.Name }
	at := slices.IndexFunc(l, same)
	if at < 0 {
		at = len(l)
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(l), same), at, flag)
}

func (l flagList) args() (args []string) {
	for _, flag := range l {
		args = append(args, flag.Args...)
	}
	return args
}

// serverArgs are for printing, so they lack a launch token that the user put in the entry.
func (l flagList) serverArgs() []string {
	args := l.args()
	for i, arg := range args {
		args[i], _, _ = strings.Cut(arg, "?token=")
	}
	return args
}

func (l flagList) offerDelegation() bool {
	toolsets, _ := l.get("toolsets")
	names := strings.ToLower(toolsets.value())
	return names == "" || strings.Contains(names, "delegation") || strings.Contains(names, "all")
}

func (l flagList) wait() (wait time.Duration, found bool) {
	flag, found := l.get("wait")
	wait, err := time.ParseDuration(flag.value())
	if err != nil {
		wait, _ = time.ParseDuration(flag.value() + "s")
	}
	return wait, found
}

// chooseFlags takes the settings given now, else the entry's own, else those that suit the client.
func (e *entry) chooseFlags() {
	limit := e.callLimit()
	wait, hasWait := e.flags.wait()
	chosenBySetup := wait == waitWithin(e.Client.usualLimit())
	tooLong := limit > 0 && wait >= limit
	if hasWait && (chosenBySetup || tooLong) {
		e.flags = e.flags.with(waitFlag(waitWithin(limit)))
	}
	for _, flag := range e.Flags {
		e.flags = e.flags.with(flag)
	}
	brief := Flag{"brief", "DSH_MCP_BRIEF", []string{"--brief"}}
	for _, flag := range slices.Concat([]Flag{brief, waitFlag(waitWithin(limit))}, e.Client.flags, e.Defaults) {
		if _, given := e.flags.get(flag.Name); !given && e.get(e.Client.envKey, flag.Variable) == nil {
			e.flags = e.flags.with(flag)
		}
	}
	if wait, _ := e.flags.wait(); limit > 0 && wait >= limit {
		e.warnings = append(e.warnings, fmt.Sprintf("%s gives up on a call after %.0f s, which is before --wait ends.", e.Client.Title, limit.Seconds()))
	}
}

// usualLimit is the client's limit on a call once it is set up, unless the user has chosen one.
func (c Client) usualLimit() time.Duration {
	if c.raiseLimit {
		return raisedLimit
	}
	return c.limit
}

func (e *entry) callLimit() time.Duration { return cmp.Or(e.limit, e.Client.usualLimit()) }

// waitWithin leaves a call the time to read its result before the client gives up.
func waitWithin(limit time.Duration) time.Duration {
	if limit <= 0 {
		return longestWait
	}
	return min(longestWait, limit-min(20*time.Second, limit/6)).Truncate(time.Second)
}

func waitFlag(wait time.Duration) Flag {
	return Flag{"wait", "DSH_MCP_WAIT_S", []string{"--wait", strconv.Itoa(int(wait.Seconds()))}}
}
