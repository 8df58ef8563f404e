package setup

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

// A place is a file, and the form in which the client reads an entry there.
type place struct {
	client Client
	path   string
}

// entryPath gives the keys from the top of a file to a value in the entry. A dot separates two keys.
func (c Client) entryPath(keys ...string) []string {
	dotted := strings.Join(append([]string{c.servers, serverName}, keys...), ".")
	return strings.Split(dotted, ".")
}

// placesIn returns the entries that a file has.
func (c Client) placesIn(path string) (places []place) {
	f, err := configfile.Read(path)
	if err != nil {
		return nil
	}
	forms := []Client{c}
	if c.laterForm != nil {
		forms = append(forms, c.laterForm(c))
	}
	for _, form := range forms {
		if f.Get(form.entryPath()...) != nil {
			places = append(places, place{form, path})
		}
	}
	return places
}

func (c Client) registered() (places []place) {
	for _, path := range c.files {
		places = append(places, c.placesIn(path)...)
	}
	return places
}

// places returns every entry that there is, or else where a new one goes. Setup changes them all,
// so it does not matter which of them the client prefers.
func (c Client) places() []place {
	for _, path := range c.files {
		if _, err := configfile.Read(path); err != nil {
			return []place{{c, path}} // It may hold an entry, so the attempt to change it must fail.
		}
	}
	places := c.registered()
	if len(places) == 0 {
		return []place{{c, c.file()}}
	}
	return places
}

// file is the first configuration that exists, else the first whose folder does, else the usual one.
func (c Client) file() string {
	i := slices.IndexFunc(c.files, exists)
	if i < 0 {
		i = slices.IndexFunc(c.files, func(path string) bool { return exists(filepath.Dir(path)) })
	}
	return c.files[max(0, i)]
}

func (c Client) installed(home string) bool {
	_, missing := exec.LookPath(c.program)
	path := c.file()
	hasFolder := filepath.Dir(path) != filepath.Clean(home) && exists(filepath.Dir(path))
	return missing == nil || exists(path) || hasFolder
}
