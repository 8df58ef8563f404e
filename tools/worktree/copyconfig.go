package worktree

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// unattendedConfig overrules the settings of the user's that need a person, a key or a daemon.
// The agent's git reads the user's global configuration too.
const unattendedConfig = `[commit]
	gpgSign = false
[tag]
	gpgSign = false
	forceSignAnnotated = false
[merge]
	verifySignatures = false
[core]
	editor = :
	fsmonitor = ""
	safecrlf = false
[sequence]
	editor = :
[gc]
	auto = 0
[maintenance]
	auto = false
[submodule]
	active = .
`

// lfsConfig keeps new objects where the sandbox allows them, and leaves a pointer for content that is not at hand.
const lfsConfig = `[lfs]
	storage = lfs
	skipDownloadErrors = true
`

// copyConfig is what the repository of a copy needs for the agent to commit there.
func (r *repository) copyConfig() string {
	config := unattendedConfig + r.carried("extensions.refstorage")
	config += setting("user.name", cmp.Or(r.settings["user.name"], "dshbridge"))
	config += setting("user.email", cmp.Or(r.settings["user.email"], "dshbridge@localhost"))
	if r.hasFilter("lfs") {
		config += lfsConfig + r.carried("filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required")
	}
	if r.isPartialClone() {
		// Git then commits files whose content it lacks. No remote has this name, so nothing is fetched.
		config += setting("extensions.partialclone", "not-fetched")
	}
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		hook, isEvent := strings.CutSuffix(key, ".event")
		switch {
		case key == "core.hookspath": // only if it is set, since some hook managers refuse to install then
			config += setting(key, ".git/hooks")
		case key == "commit.template":
			config += setting(key, "/dev/null")
		case isEvent && strings.HasPrefix(hook, "hook."): // newer gits take hooks from the configuration
			config += setting(key, "")
		}
	}
	return config
}

func (r *repository) isPartialClone() bool {
	for key := range r.settings {
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".promisor") && r.enabled(key, false) {
			return true
		}
	}
	return r.settings["extensions.partialclone"] != ""
}
