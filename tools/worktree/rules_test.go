package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestRulesAsWindowsEditorsSaveThem(t *testing.T) {
	const utf16 = `printf '\377\376.\0e\0n\0v\0\r\0\n\0' > `
	for name, rules := range map[string]string{
		"a byte order mark":    `printf '\357\273\277.env\r\n' > .git/info/exclude`,
		"UTF-16":               utf16 + `.git/info/exclude`,
		"a UTF-16 .gitignore":  utf16 + `.gitignore`,
		"PowerShell's >>":      `printf '.\0e\0n\0v\0\r\0\n\0' >> .gitignore`,
		"a UTF-16 global file": utf16 + `../ignore; git config core.excludesFile "$PWD/../ignore"`,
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

func (f *fixture) writeUTF16(name, text string) {
	f.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(f, err)
	must(f, os.WriteFile(filepath.Join(f.dir, name), []byte(encoded), 0o644))
}

func TestAUTF16IgnoreFileHoldsForItsFolder(t *testing.T) {
	f := setUp(t, `mkdir -p 'a [b]/deep' other; touch 'a [b]/deep/code' other/code`)
	f.writeUTF16("a [b]/.gitignore", "# notes\r\n*.log\r\n!keep.log\r\n/top\r\nout/\r\ndeep/made\r\n")
	f.sh(f.dir, committed)
	f.writeUTF16("a [b]/deep/.gitignore", "!wanted.log\r\n") // untracked
	for _, isolate := range []bool{true, false} {
		for folder, want := range map[string]string{
			"":           "A a [b]/deep/top +0 -0, A a [b]/deep/wanted.log +0 -0, A a [b]/keep.log +0 -0",
			"a [b]/deep": "A top +0 -0, A wanted.log +0 -0",
		} {
			task := f.begin(folder, isolate)
			work := `cd "` + task.tree() + `/a [b]"; mkdir -p deep/out; set -- x.log top deep/x.log deep/top deep/made deep/wanted.log deep/out/f;`
			if folder == "" {
				work += `set -- "$@" keep.log;`
			}
			f.sh(f.dir, work+`touch "$@"`)
			equal(t, want, f.changes(task))
			f.sh(f.dir, work+`rm "$@"`)
		}
	}
	task := f.begin("", true)
	f.sh(task.Workdir, `touch other/x.log 'a [b]/x.log'`)
	equal(t, "A other/x.log +0 -0", f.changes(task))
	equal(t, "?? other/x.log\n", f.sh(task.Workdir, `git status --porcelain`))
}

func TestUTF16AttributesSetLineEndsAlone(t *testing.T) {
	f := setUp(t, `mkdir 'a b'; printf 'one\n' | tee 'a b/x.txt' 'a b/y.txt' > x.txt`)
	f.writeUTF16("a b/.gitattributes", "*.txt text working-tree-encoding=UTF-16LE\r\n")
	f.sh(f.dir, committed)
	task := f.begin("", true)
	equal(t, "one\n", f.sh(task.Workdir, `cat 'a b/x.txt'; printf 'one\r\n' | tee 'a b/x.txt' > x.txt; printf 'one\r\ntwo\r\n' > 'a b/y.txt'`))
	equal(t, "M a b/y.txt +1 -0, M x.txt +1 -1", f.changes(task))
	f.apply(task)
	equal(t, "one\ntwo\none\r\n", f.sh(f.dir, `cat 'a b/y.txt' x.txt`))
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
