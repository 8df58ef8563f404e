package worktree

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// readSettings lists the user's configuration, which runs nothing.
func (r *repository) readSettings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second) // it may include a pipe
	defer cancel()
	out, err := r.runConfig(ctx, "config", "--list", "-z")
	r.settings = map[string]string{}
	for _, line := range git.Fields(out) {
		key, value, hasValue := strings.Cut(line, "\n")
		switch {
		case !hasValue:
			r.settings[key] = "true"
		case key == "core.excludesfile" || key == "core.attributesfile":
			r.setPath(ctx, key, value)
		default:
			r.settings[key] = value
		}
	}
	return err
}

func (r *repository) runConfig(ctx context.Context, args ...string) (string, error) {
	cmd := git.Command(ctx, r.root, args...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+r.dir)
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		value, isSet := os.LookupEnv(name)
		if isSet {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return git.Output(ctx, cmd)
}

// setPath takes a setting that names a file. An optional one whose file is missing leaves the earlier value.
func (r *repository) setPath(ctx context.Context, key, value string) {
	name, isOptional := strings.CutPrefix(value, ":(optional)")
	if strings.HasPrefix(name, "~") || strings.HasPrefix(name, "%(prefix)") {
		expanded, _ := r.runConfig(ctx, "-c", "dshbridge.path="+name, "config", "--type=path", "dshbridge.path")
		name = strings.TrimSuffix(expanded, "\n")
	}
	if !isOptional || disk.Exists(resolve(r.root, name)) {
		r.settings[key] = name
	}
}

// setting renders one key and its value as configuration.
func setting(key, value string) string {
	section, name, _ := strings.Cut(key, ".")
	dot := strings.LastIndex(name, ".")
	if dot >= 0 {
		section += " " + git.Quote(name[:dot])
		name = name[dot+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", section, name, git.Quote(value))
}

// carried renders some of the user's settings as configuration.
func (r *repository) carried(keys ...string) string {
	var text strings.Builder
	for _, key := range keys {
		value, isSet := r.settings[key]
		if isSet {
			text.WriteString(setting(key, value))
		}
	}
	return text.String()
}

// enabled reports whether a setting has a value other than false.
func (r *repository) enabled(key string, unset bool) bool {
	value, isSet := r.settings[key]
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return !isSet && unset
	}
	return true
}

func (r *repository) hasFilter(name string) bool {
	return r.settings["filter."+name+".clean"] != "" || r.settings["filter."+name+".process"] != ""
}
