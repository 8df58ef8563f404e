package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"dshbridge/dsh/dshtest"
)

// publicProject is small, has a changelog, and needs nothing but Go.
const publicProject = "github.com/google/uuid@v1.6.0"

// A chore is what the backlog says, and the command with which the scripted agent does it.
type chore struct{ request, command string }

func newMethod(name, file, signature, body string) chore {
	return chore{
		request: fmt.Sprintf("Add UUID.%s, with a line in the changelog.", name),
		command: fmt.Sprintf(`printf 'package uuid\n\nfunc (id UUID) %s%s { return %s }\n' > %s; echo '* Add UUID.%[1]s' >> CHANGELOG.md`, name, signature, body, file),
	}
}

func newTest(request, name, condition string) chore {
	const test = `package uuid\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n`
	return chore{request, fmt.Sprintf("printf '"+test+"' > %s_test.go", name, condition, strings.ToLower(name))}
}

const rename = `for f in $(grep -lw xtob *.go); do sed s/xtob/hexToByte/g $f > new && mv new $f; done`

// chores has four that add a line to one changelog, and two that each pass but clash in meaning.
var chores = []chore{
	newMethod("IsNil", "isnil.go", "() bool", "id == Nil"),
	newMethod("IsMax", "ismax.go", "() bool", "id == Max"),
	newMethod("Bytes", "bytes.go", "() []byte", "id[:]"),
	newMethod("Short", "short.go", "() string", "id.String()[:8]"),
	{"Rename xtob to hexToByte.", rename},
	newTest("Test xtob.", "HexPair", "b, _ := xtob(0x66, 0x66); b != 255"),
	newTest("Test that an empty text is no UUID.", "EmptyText", `_, err := Parse(""); err == nil`),
	newTest("Test the URN of the nil UUID.", "NilURN", "len(Nil.URN()) != 45"),
	{"Say in the README how to run the tests.", "echo 'Run the tests with go test.' >> README.md"},
	{"Ask contributors to run gofmt.", "echo 'Run gofmt before you commit.' >> CONTRIBUTING.md"},
}

// mend is what any agent does when its work comes back: keep both sides' lines, and follow the rename.
const mend = `grep -v '^[<=>|]\{7\}' CHANGELOG.md > new; mv new CHANGELOG.md; if grep -q hexToByte util.go; then ` + rename + `; fi`

func (d *demo) backlog() {
	binary, err := dshtest.Binary(d.ctx)
	d.must(err)
	checkout := d.checkout(d.download(publicProject))
	var list strings.Builder
	for _, c := range chores {
		steps := []dshtest.Step{dshtest.Bash(c.command), dshtest.Say("Done.")}
		for range 3 {
			steps = append(steps, dshtest.Bash(mend), dshtest.Say("Mended."))
		}
		fmt.Fprintf(&list, "- %s\n  %s\n", c.request, dshtest.Script(steps...))
	}
	file := filepath.Join(d.host.Folder(), "chores.md")
	d.must(os.WriteFile(file, []byte(list.String()), 0o600))

	began := time.Now()
	d.printf("   $ dshbridge run --each chores.md --check-command 'go test ./...'\n")
	queued, _, _ := strings.Cut(d.command(checkout, binary, "run", "--each", file, "--check-command", "go test ./..."), "\n")
	d.show("%s", queued)
	d.printf("   $ dshbridge land\n")
	d.command(checkout, binary, "land")
	took := time.Since(began).Round(time.Second)

	r := d.call("dsh_tasks", "all", object{"workspace_path": checkout, "all": true})
	landed := 0
	for _, task := range r.Tasks {
		if task.State == "applied" && task.Check == "passed" {
			landed++
		}
	}
	d.expectOf(r, landed == len(chores))
	d.show("All %d landed in %v, each checked on top of those before it.", landed, took)
	d.expect(strings.Count(d.read(filepath.Join(checkout, "CHANGELOG.md")), "* Add UUID.") == 4, "the changelog lacks a line")
	d.expect(strings.Contains(d.read(filepath.Join(checkout, "hexpair_test.go")), "hexToByte("), "the new test has the old name")
	d.show("The changelog has its four lines, and the new test of xtob calls it hexToByte.")
	d.command(checkout, "go", "test", "./...")
	d.show("`go test ./...` passes in the checkout.")
}

// download returns the files at the top of a Go module, by their names.
func (d *demo) download(module string) map[string]string {
	download := exec.CommandContext(d.ctx, "go", "mod", "download", "-json", module)
	download.Dir = d.host.Folder()
	printed, err := download.Output()
	d.expect(err == nil, "cannot download %s: %v\n%s", module, err, printed)
	var found struct{ Dir string }
	d.must(json.Unmarshal(printed, &found))
	entries, err := os.ReadDir(found.Dir)
	d.must(err)
	files := map[string]string{}
	for _, entry := range entries {
		if !entry.IsDir() {
			files[entry.Name()] = d.read(filepath.Join(found.Dir, entry.Name()))
		}
	}
	return files
}
