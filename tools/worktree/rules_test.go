package worktree

import (
	"path/filepath"
	"testing"
)

func TestRulesAsWindowsEditorsSaveThem(t *testing.T) {
	for name, rules := range map[string]string{
		"a byte order mark":    `printf '\357\273\277.env\r\n' > .git/info/exclude`,
		"a global file's mark": `printf '\357\273\277.env' > ../ignore; git config core.excludesFile "$PWD/../ignore"`,
		"attributes":           `echo .env > .gitignore; printf '\357\273\277a text\r\n' > .git/info/attributes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed+rules+`; echo secret > .env`)
			task := f.begin("", true)
			equal(t, []string{".env (ignored)"}, task.NotCopied)
			if f.sh(task.Workdir, `echo x > .env`); name == "attributes" {
				f.sh(task.Workdir, `printf 'one\r\n' > a`)
			}
			equal(t, "", f.changes(task))
		})
	}
}

func TestAnIgnoreFileInUTF16IsRefusedByName(t *testing.T) {
	const utf16 = `printf '\377\376.\0e\0n\0v\0\r\0\n\0' > `
	for name, c := range map[string]struct{ script, file string }{
		"info/exclude":    {utf16 + `.git/info/exclude`, "repo/.git/info/exclude"},
		"committed":       {utf16 + `.gitignore; git commit -qam rules`, "repo/.gitignore"},
		"PowerShell's >>": {`printf '.\0e\0n\0v\0\r\0\n\0' >> .gitignore`, "repo/.gitignore"},
		"untracked":       {`mkdir d;` + utf16 + `d/.gitignore`, "repo/d/.gitignore"},
		"itself ignored":  {`mkdir -p d/e; touch d/e/.env; echo d/.gitignore >> .gitignore;` + utf16 + `d/.gitignore`, "repo/d/.gitignore"},
		"global":          {utf16 + `../ignore; git config core.excludesFile "$PWD/../ignore"`, "ignore"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed+c.script)
			_, err := f.start(f.dir, true, CopyOptions{})
			failsWith(t, err, filepath.Join(f.dir, "..", c.file)+" has text in UTF-16")
		})
	}
}

func TestTheCheckoutsAttributesOverruleGlobalOnes(t *testing.T) {
	f := setUp(t, `echo 'a -text' > .gitattributes;`+committed+`echo '* text' > ../attributes; git config core.attributesFile "$PWD/../attributes"`)
	task := f.begin("", true)
	equal(t, "a\n", f.sh(task.Workdir, `printf 'one\r\n' | tee a > b; git add -A; git diff --cached --name-only`))
	equal(t, "M a +1 -1", f.changes(task))
}

func TestALinkInThePlaceOfAnIgnoredFolder(t *testing.T) {
	const mine, shared = `ln -s ../shared build`, `ln -s ../shared build; git add -f build; git commit -qm link`
	for name, c := range map[string]struct{ before, work, want string }{
		"made":                 {``, `ln -s /nowhere build`, ""},
		"deleted":              {mine, `rm build`, ""},
		"pointed elsewhere":    {mine, `rm build; ln -s .. build`, ""},
		"replaced by a folder": {mine, `rm build; mkdir build; touch build/f`, ""},
		"committed":            {shared, `rm build`, "D build +0 -1"},
		"to a file":            {``, `ln -s a build`, "A build +1 -0"},
		"a script":             {``, `echo make > build`, "A build +1 -0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed+`mkdir ../shared;`+c.before)
			task := f.begin("", true)
			f.sh(task.Workdir, c.work)
			equal(t, c.want, f.changes(task))
		})
	}
}
