package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
)

// flags are the settings that every command takes.
type flags struct {
	BaseURL        string   `name:"base-url" env:"DSH_BASE_URL" placeholder:"URL" help:"Where DSH is; its launch URL also logs in. By default the DSH that has the companion, else http://127.0.0.1:3080."`
	Timeout        seconds  `env:"DSH_TIMEOUT_S" default:"60" help:"Seconds for one request to DSH."`
	Log            logLevel `env:"DSH_MCP_LOG" default:"info" help:"What goes to standard error: debug, info, warning or error."`
	Wait           seconds  `env:"DSH_MCP_WAIT_S" default:"50" help:"Seconds that a tool waits for a turn, unless it is given timeout_s."`
	Brief          toggle   `env:"DSH_MCP_BRIEF" help:"Give short results of turns: the final text, without narration and statistics."`
	SoftErrors     toggle   `env:"DSH_MCP_SOFT_ERRORS" help:"Report a failure by ok: false alone, without isError, for a client that blocks a server after a few."`
	TextOnly       toggle   `env:"DSH_MCP_TEXT_ONLY" help:"Send a result as text alone, without structuredContent, for a client that gives its model both."`
	MaxResult      int      `env:"DSH_MCP_MAX_RESULT" default:"20000" help:"Bytes in one result that holds an answer, a transcript, a diff or a list."`
	Approvals      word     `env:"DSH_MCP_APPROVALS" default:"auto" enum:"auto,caller,human" help:"Who decides approvals: ${enum}."`
	MaxPermission  word     `env:"DSH_MCP_MAX_PERMISSION" default:"workspace-write" enum:"read-only,workspace-write,danger-full-access" help:"The highest permission that a tool may give a session: ${enum}."`
	MaxSteps       int      `env:"DSH_MCP_MAX_STEPS" placeholder:"N" help:"The default and the ceiling of a prompt's model requests."`
	MaxMinutes     float64  `env:"DSH_MCP_MAX_MINUTES" placeholder:"N" help:"The default and the ceiling of a prompt's working time."`
	MaxCostUSD     float64  `name:"max-cost-usd" env:"DSH_MCP_MAX_COST_USD" placeholder:"N" help:"The ceiling of a prompt's cost in US dollars. A task's default is 2."`
	Jobs           int      `env:"DSH_MCP_JOBS" default:"4" help:"How many tasks work at once. The rest wait in a queue."`
	Notify         string   `env:"DSH_MCP_NOTIFY" placeholder:"COMMAND" help:"Runs when a task ends or needs a decision, with the task's row as JSON on standard input."`
	KeepDays       int      `env:"DSH_MCP_KEEP_DAYS" default:"7" help:"Days for which a closed task can be undone; 0 deletes it at once."`
	Toolsets       toolsets `env:"DSH_MCP_TOOLSETS" default:"all" help:"Some of sessions, delegation and plugins, separated by commas."`
	DefaultSession string   `env:"DSH_MCP_DEFAULT_SESSION" placeholder:"ID" help:"The session of the plugin tools."`
	StartDSH       toggle   `name:"start-dsh" env:"DSH_MCP_START" help:"Start dsh web when none answers."`
	StateDir       string   `env:"DSH_MCP_HOME" type:"path" placeholder:"DIR" help:"Keeps the token, logins and task copies. By default dshbridge in the user's configuration folder."`
	DSHHome        string   `name:"dsh-home" env:"DSH_HOME" type:"path" default:"~/.dsh" help:"DSH's own home."`
}

const (
	longestWait    = time.Hour
	smallestResult = 2000 // the ids and the advice in a result cannot be cut
)

func (f flags) check() error {
	switch {
	case f.Timeout <= 0:
		return fmt.Errorf("--timeout (DSH_TIMEOUT_S) must be more than 0 seconds")
	case time.Duration(f.Wait) > longestWait:
		return fmt.Errorf("--wait (DSH_MCP_WAIT_S) must be at most %.0f seconds", longestWait.Seconds())
	case f.MaxSteps < 0, !(f.MaxMinutes >= 0 && f.MaxCostUSD >= 0), math.IsInf(f.MaxMinutes+f.MaxCostUSD, 0):
		return fmt.Errorf("--max-steps, --max-minutes and --max-cost-usd (DSH_MCP_MAX_STEPS and so on) must be numbers above 0, or 0 for no limit")
	case f.Jobs < 1:
		return fmt.Errorf("--jobs (DSH_MCP_JOBS) must be 1 or more")
	case f.KeepDays < 0:
		return fmt.Errorf("--keep-days (DSH_MCP_KEEP_DAYS) must be 0 or more")
	case f.MaxResult < smallestResult:
		return fmt.Errorf("--max-result (DSH_MCP_MAX_RESULT) must be at least %d bytes", smallestResult)
	}
	return cmp.Or(
		checkExpanded("--base-url (DSH_BASE_URL)", f.BaseURL), checkExpanded("--default-session (DSH_MCP_DEFAULT_SESSION)", f.DefaultSession),
		checkExpanded("--state-dir (DSH_MCP_HOME)", f.StateDir), checkExpanded("--dsh-home (DSH_HOME)", f.DSHHome))
}

func onCommandLine(parsed *kong.Context, name string) bool {
	return slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
}

// seconds is a time given as a number of seconds, or with a unit.
type seconds time.Duration

func (s *seconds) UnmarshalText(text []byte) error {
	written := string(text)
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "s"
	}
	duration, err := time.ParseDuration(written)
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a number of seconds", text)
	}
	*s = seconds(duration)
	return nil
}

func (s seconds) String() string { return strconv.FormatFloat(time.Duration(s).Seconds(), 'f', -1, 64) }

// A word is one of an enum, in any letter case.
type word string

// Decode checks the word too, because kong's own check does not say when a variable is at fault.
func (w *word) Decode(ctx *kong.DecodeContext) error {
	var written string
	if err := ctx.Scan.PopValueInto("word", &written); err != nil {
		return err
	}
	if *w = word(strings.ToLower(written)); !slices.Contains(ctx.Value.EnumSlice(), string(*w)) {
		return fmt.Errorf("%q is none of %s", written, ctx.Value.Enum)
	}
	return nil
}

type logLevel zerolog.Level

func (l *logLevel) UnmarshalText(text []byte) error {
	// The second names are Python's, which the replaced bridge took.
	level, err := zerolog.ParseLevel(strings.NewReplacer("warning", "warn", "critical", "fatal").Replace(strings.ToLower(string(text))))
	if err != nil {
		return fmt.Errorf("%q is none of debug, info, warning and error", text)
	}
	*l = logLevel(level)
	return nil
}

func (l logLevel) String() string { return zerolog.Level(l).String() }

type toolsets []string

func allToolsets() toolsets { return toolsets{"sessions", "delegation", "plugins"} }

func (t *toolsets) UnmarshalText(text []byte) error {
	*t = strings.Fields(strings.ReplaceAll(strings.ToLower(string(text)), ",", " "))
	for _, name := range *t {
		if name != "all" && !slices.Contains(allToolsets(), name) {
			return fmt.Errorf("%q is none of %s", name, allToolsets())
		}
	}
	if len(*t) == 0 || slices.Contains(*t, "all") {
		*t = allToolsets()
	}
	return nil
}

func (t toolsets) String() string { return strings.Join(t, ",") }

// A toggle is a flag whose variable may also say on or off.
type toggle bool

func (*toggle) IsBool() bool { return true }

func (t *toggle) Decode(ctx *kong.DecodeContext) error {
	*t = true
	if ctx.Scan.Peek().Type != kong.FlagValueToken {
		return nil
	}
	switch value := strings.ToLower(ctx.Scan.Pop().String()); value {
	case "1", "true", "yes", "on":
	case "0", "false", "no", "off":
		*t = false
	default:
		return fmt.Errorf("%q is neither on nor off", value)
	}
	return nil
}
