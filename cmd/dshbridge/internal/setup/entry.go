package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

// An entry is the bridge's place in a client's configuration.
type entry struct {
	Request
	file *configfile.File

	wrapper []string      // the user's command line up to the bridge, if another program starts it
	flags   flagList      // the bridge's
	leading int           // how many of those stand before stdio behind a wrapper, whose own they may be
	limit   time.Duration // on a call, if the entry has one

	dropped  []string // the user's keys that the new entry cannot keep
	warnings []string
	err      error // the first failure to change the file
}

func (e *entry) get(keys ...string) any { return e.file.Get(e.Client.entryPath(keys...)...) }

func (e *entry) set(value any, keys ...string) {
	if e.err == nil {
		e.err = e.file.Set(value, e.Client.entryPath(keys...)...)
	}
}

func (e *entry) holdsOther(value string, keys ...string) bool {
	return e.get(keys...) != nil && e.get(keys...) != value
}

// drop deletes keys that only the other transport takes. A client may refuse an entry that has them.
func (e *entry) drop(keys ...string) {
	for _, key := range keys {
		if e.get(key) != nil {
			e.dropped = append(e.dropped, key)
			e.set(nil, key)
		}
	}
}

// read takes in what the entry has now.
func (e *entry) read() {
	if limit, err := strconv.ParseFloat(fmt.Sprint(e.get(e.Client.limitKey)), 64); err == nil {
		e.limit = time.Duration(limit * float64(e.Client.limitUnit))
	}
	words := slices.Concat(wordsOf(e.get("command")), wordsOf(e.get("args")))
	end := slices.Index(words, "stdio")
	switch at := e.findBridge(words, end); {
	case at >= 0:
		e.flags = parseFlags(words[at+1:])
		if at > 0 {
			e.wrapper, e.leading = words[:at+1], len(parseFlags(words[at+1:max(at+1, end)]))
			e.warnings = append(e.warnings, fmt.Sprintf("The entry starts the bridge through %s, which stays as it is.", words[0]))
		}
	case len(words) > 0 && e.Endpoint == "":
		e.dropped = append(e.dropped, "command")
	}
}

// findBridge returns the bridge's index in a command line that has stdio at end, or -1. A wrapper's
// own arguments and the bridge's flags may both name a folder called dshbridge.
func (e *entry) findBridge(words []string, end int) int {
	switch {
	case end == 1, len(words) > 0 && e.isBridge(words[0]):
		return 0
	case end > 0 && e.isBridge(words[end-1]):
		return end - 1
	}
	for i, word := range words {
		if e.isBridge(word) && (end < 0 || i < end) && (i == len(words)-1 || strings.HasPrefix(words[i+1], "--")) {
			return i
		}
	}
	return -1
}

func (e *entry) isBridge(word string) bool {
	return word == e.Bridge || strings.HasPrefix(strings.ToLower(filepath.Base(word)), "dshbridge")
}

func wordsOf(value any) (words []string) {
	list, ok := value.([]any)
	if !ok && value != nil {
		list = []any{value}
	}
	for _, word := range list {
		words = append(words, fmt.Sprint(word))
	}
	return words
}

func (e *entry) write() {
	c := e.Client
	e.chooseFlags()
	if e.Endpoint == "" {
		e.writeStdio()
	} else {
		e.writeHTTP()
	}
	if c.raiseLimit && e.get(c.limitKey) == nil {
		e.set(int64(e.callLimit()/c.limitUnit), c.limitKey)
	}
}

func (e *entry) setType(name string) {
	if name != "" {
		e.set(name, "type")
	} else if other := e.get("type"); other != "stdio" || e.Endpoint != "" {
		e.set(nil, "type")
	}
}

func (e *entry) writeStdio() {
	e.drop("url", "httpUrl", "headers", "http_headers", "env_http_headers", "bearer_token_env_var", "oauth")
	e.setType(e.Client.stdioType)
	command := e.wrapper
	if command == nil {
		command = []string{e.Bridge}
	}
	leading := min(e.leading, len(e.flags))
	command = slices.Concat(command, e.flags[:leading].args(), []string{"stdio"}, e.flags[leading:].args())
	if e.Client.commandHoldsArgs {
		e.set(command, "command")
	} else {
		e.set(command[0], "command")
		e.set(command[1:], "args")
	}
}

func (e *entry) writeHTTP() {
	c := e.Client
	e.setType(c.httpType)
	e.set(e.Endpoint, "url") // First, so that the entry is never empty and keeps its place.
	e.drop("command", "args", c.envKey, "env_vars", "envFile", "cwd", "httpUrl")
	header, reference := []string{c.headersKey, "Authorization"}, "Bearer "+c.tokenReference
	switch {
	case e.Token != "" && !c.KeepsToken():
		e.set("Bearer "+e.Token, header...)
		e.set(nil, "bearer_token_env_var") // It would win over the header.
	case e.Token == "" && (e.holdsOther(reference, header...) || e.holdsOther(TokenVariable, c.tokenVariableKey)):
		e.warnings = append(e.warnings, "The entry keeps its own token. To replace that, pipe a token into setup with --token-stdin.")
	case c.tokenVariableKey != "":
		e.set(TokenVariable, c.tokenVariableKey)
	default:
		e.set(reference, header...)
	}
}
