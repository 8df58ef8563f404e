package delegation

import (
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func (b *board) editCopy(s Session, name, text string) {
	b.T.Helper()
	Must(b.T, os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o644))
}

func boardTakesOnlyWhatWasShown(b *board) {
	plain := b.begin("Unchecked", nil, Bash("echo new > new.txt"))
	b.open()
	b.click("Tick all")
	for _, c := range []struct{ button, file, outcome string }{
		{"Apply all", "one", "#outcome"},
		{"Land", "two", "#land-outcome"},
		{"Make a branch", "three", "#outcome"},
	} {
		b.place("Apply all")
		b.editCopy(plain, c.file, "unseen "+c.file+"\n")
		b.click(c.button)
		b.seesIn(c.outcome, "no longer those that were shown")
		b.sees("+unseen " + c.file)
		b.isUntouched()
		Omits(b.T, b.git("branch"), "dsh/")
	}
	b.until(`!document.getElementById("land-outcome").innerText`)
	b.click("Apply all")
	b.sees("Applied 4 files.")

	checked := b.begin("Checked", Args{"check": "grep -q good verdict.txt"}, Bash("echo good > verdict.txt"))
	b.choose("Checked")
	b.seesIn(".check", "✓ check", "exit 0")
	b.place("Apply all")
	b.editCopy(checked, "verdict.txt", "bad\n")
	b.seesIn(".check", "check not passed", "changed since the check passed")
	b.click("Apply all")
	b.sees("no longer those that were shown", "+bad")
	b.click("Apply all")
	b.click("Apply anyway")
	b.sees("Applied 1 file.")
	b.reload()
	b.seesIn(".check", "check not passed")
	Omits(b.T, b.eval("document.getElementById('board').textContent"), "✓", "exit 0")
}

func boardKeepsTicksAndDrafts(b *board) {
	b.begin("Mixed", Args{"workspace_path": filepath.Join(b.dir, "lib")}, Say("Nothing."))
	b.open()
	b.seesIn(".project h2", "the 项目")
	s := b.begin("Picked", nil, Bash("rm old.txt; mkdir old.txt; echo hush > old.txt/secret; mv poem.txt lib/verse.txt; echo 10 >> lib/verse.txt"))
	b.do(chromedp.Navigate(b.eval("location.origin + location.pathname") + "#" + s.ID[len("session-"):][:8]))
	b.seesIn("#task-title", "Picked")
	Same(b.T, "projects in the list", b.eval("document.querySelectorAll('.project').length"), "1")
	b.seesIn(".file", "poem.txt → lib/verse.txt", "renamed", "+1 −0")
	Same(b.T, "rows", b.eval("document.querySelectorAll('.file').length"), "3")

	b.click("Choose old.txt/secret")
	b.isOff("Tick for landing: Picked")
	b.typeInto("A correction", "Half a thought")
	s.Play(Bash("echo late > late.txt"))
	b.sees("+late")
	b.reload()
	b.sees("+late")
	b.fits("ticks")
	Same(b.T, "the draft", b.eval(control("A correction")+".value"), "Half a thought")
	b.click("Apply 3 files")
	b.sees("Applied 3 files.")
	b.holds(map[string]string{"lib/verse.txt": poem + "10\n", "poem.txt": "", "late.txt": ""})
	Same(b.T, "old.txt is there, as a file or a folder", Exists(b.dir, "old.txt"), false)
}
