package worktree

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

var (
	seeds     = flag.Int("seeds", 24, "how many random lives of a task TestNoWorkIsDestroyed plays")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first")
)

// TestNoWorkIsDestroyed plays random edits, git commands, closes, refreshes and undos, with kills
// at any step. Every line that is written is unique. In the end all is undone, and each line that
// its writer did not delete must be there: the user's in the checkout, the agent's in the copy.
func TestNoWorkIsDestroyed(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newLife(t, uint64(seed))
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(l.story, "\n"))
				}
			}()
			if seed%3 == 2 {
				l.playInPlace()
			} else {
				l.playInCopy()
			}
		})
	}
}

// lines is a set of written lines.
type lines map[string]bool

var writtenLine = regexp.MustCompile(`(user|agent)-\d+\b`)

func linesOf(text string) lines {
	found := lines{}
	for _, line := range writtenLine.FindAllString(text, -1) {
		found[line] = true
	}
	return found
}

func (s lines) without(others ...lines) lines {
	rest := maps.Clone(s)
	for _, other := range others {
		maps.DeleteFunc(rest, func(line string, _ bool) bool { return other[line] })
	}
	return rest
}

// A life is one task's.
type life struct {
	*fixture
	random  *rand.Rand
	task    *Tree
	story   []string
	written int

	users, agents lines             // what each wrote and has not deleted
	cutByAgent    lines             // what it deleted by an edit, not by a git command
	undone        []lines           // what each undo of a task in place has taken out
	lastWritten   map[string]string // the checkout as the bridge last changed it
}

// The long file is likeliest, since edits from both sides can merge there.
var editable = []string{"long", "long", "long", "long", "a", "b", "new", "d/f", "d/e/g", "build/report"}

func newLife(t *testing.T, seed uint64) *life {
	l := &life{random: rand.New(rand.NewPCG(seed, 1)), users: lines{}, agents: lines{}, cutByAgent: lines{}, written: 100}
	l.fixture = setUp(t, `git init -q; mkdir d; echo user-1 > a; echo user-2 > b; echo user-3 > d/f; seq -f user-%g 10 30 > long
		echo build/ > .gitignore; git add .; git commit -qm start; git tag start`)
	l.users = l.linesIn(l.dir)
	for range 3 {
		l.userEdits()
	}
	return l
}

func (l *life) linesIn(dir string) lines { return linesOf(fmt.Sprint(l.contents(dir))) }

// linesInCopy has those of the copy's branches, tags and stash too.
func (l *life) linesInCopy() lines {
	return linesOf(fmt.Sprint(l.contents(l.task.tree())) + l.sh(l.task.tree(), `git log --all --reflog -m -p`))
}

func (l *life) tell(format string, args ...any) {
	l.story = append(l.story, fmt.Sprintf(format, args...))
}

func (l *life) has(where string, got, want lines) {
	l.Helper()
	if lost := want.without(got); len(lost) > 0 {
		l.Fatalf("%s lacks %v", where, slices.Sorted(maps.Keys(lost)))
	}
}

// edit adds or deletes a line or a file, and returns the lines that came and went.
func (l *life) edit(who, dir string) (added, deleted lines) {
	path := editable[l.random.IntN(len(editable))]
	name := filepath.Join(dir, path)
	old := disk.ReadSmall(name)
	text := slices.Collect(strings.Lines(old))
	switch kind := l.random.IntN(10); {
	case kind == 0:
		text = nil
	case kind == 1 && len(text) > 0:
		at := l.random.IntN(len(text))
		text = slices.Delete(text, at, at+1)
	default:
		l.written++
		text = slices.Insert(text, l.random.IntN(len(text)+1), fmt.Sprintf("%s-%d\n", who, l.written))
	}
	now := strings.Join(text, "")
	if must(l, os.RemoveAll(name)); now != "" {
		must(l, disk.WriteFiles(dir, map[string]string{path: now}))
	}
	added, deleted = linesOf(now).without(linesOf(old)), linesOf(old).without(linesOf(now))
	l.tell("%s edits %s: +%v -%v", who, path, slices.Sorted(maps.Keys(added)), slices.Sorted(maps.Keys(deleted)))
	return added, deleted
}

func (l *life) userEdits() {
	added, deleted := l.edit("user", l.dir)
	maps.Copy(l.users, added)
	l.users, l.agents = l.users.without(deleted), l.agents.without(deleted)
}

func (l *life) agentEdits() {
	added, deleted := l.edit("agent", l.task.Workdir)
	maps.Copy(l.agents, added)
	maps.Copy(l.cutByAgent, deleted)
	l.agents = l.agents.without(deleted)
}

var gitCommands = []string{
	`git add -A; git commit -qm work`, `git checkout -q -- .; git clean -fdq`, `git reset -q --hard`, `git stash -qu`, `git stash pop -q || git stash drop -q`,
	`git checkout -q --detach; git add -A; git commit -qm aside; git tag -f aside; git checkout -q -`, `git mv long d/moved`, `git gc -q`,
	`git checkout -q --detach start`, `git reset -q --hard start`,
}

// agentRunsGit may drop the agent's own lines, and never the user's.
func (l *life) agentRunsGit() {
	command := gitCommands[l.random.IntN(len(gitCommands))]
	l.tell("agent runs %s", command)
	l.sh(l.task.Workdir, `(`+command+`) > /dev/null 2>&1 || :`)
	l.agents = l.agents.without(l.agents.without(l.linesInCopy()))
}

type killed struct{}

// bridge makes a call, which may be killed. Then the next call recovers, and may be killed too.
func (l *life) bridge(name string, mayBeKilled bool, call func() error) (done bool) {
	l.Helper()
	before := l.contents(l.dir)
	wasKilled, err := l.attempt(mayBeKilled, call)
	l.tell("%s: killed %v, error %v", name, wasKilled, err)
	var warning string
	for again := wasKilled; again; {
		var failed error
		again, failed = l.attempt(true, func() (err error) {
			warning, err = l.task.Recover(l.Context())
			return err
		})
		must(l, failed)
	}
	after := l.contents(l.dir)
	if _, conflict := errors.AsType[*ConflictError](err); err != nil {
		if !conflict && !errors.Is(err, ErrNothingToUndo) && !strings.Contains(err.Error(), "left work in") {
			l.Fatalf("%s: %v", name, err)
		}
		equal(l, before, after)
	}
	if warning != "" {
		equal(l, fmt.Sprint(linesOf(fmt.Sprint(before))), fmt.Sprint(linesOf(fmt.Sprint(after))))
	}
	if !maps.Equal(before, after) {
		l.lastWritten = after
	}
	return !wasKilled && err == nil
}

// attempt kills by a panic, which like a real kill passes over all that handles errors.
func (l *life) attempt(mayBeKilled bool, call func() error) (wasKilled bool, err error) {
	left := -1
	if mayBeKilled && l.random.IntN(2) == 0 {
		left = l.random.IntN(6)
	}
	defer func(original func() error) {
		journal.BeforeStep = original
		if cause := recover(); cause != nil {
			if _, wasKilled = cause.(killed); !wasKilled {
				panic(cause)
			}
		}
	}(journal.BeforeStep)
	journal.BeforeStep = func() error {
		if left--; left == -1 {
			panic(killed{})
		}
		return nil
	}
	return false, call()
}

func (l *life) close(state string) {
	before := l.linesIn(l.dir)
	l.bridge("close as "+state, true, func() (err error) {
		switch state {
		case "applied":
			_, err = l.task.Apply(l.Context(), Take{}, nil)
		case "tried":
			err = l.applyAsTried()
		case "branched":
			_, err = l.task.Branch(l.Context(), Take{Branch: &BranchRequest{}}, nil)
		}
		if err != nil {
			return err
		}
		return l.task.PutAway()
	})
	// Even before an undo, only what the agent meant to delete is gone.
	l.has("the checkout after a close", l.linesIn(l.dir), l.users.without(l.users.without(before), l.cutByAgent))
}

// applyAsTried takes all or a part of the work. Whatever lands must be what was tried, and none of the check's output.
func (l *life) applyAsTried() error {
	var take Take
	isPart := l.random.IntN(2) == 0
	for _, file := range l.inspect(l.task).Files {
		if isPart && l.random.IntN(2) == 0 {
			take.Paths = append(take.Paths, file.Path)
		}
	}
	trial, err := l.task.Try(l.Context(), l.trialDir(), take, CopyOptions{}, false)
	if err != nil {
		return err
	}
	// Git sees no folder without a file, and nothing that it ignores.
	files := func(dir string) map[string]string {
		all := l.contents(dir)
		maps.DeleteFunc(all, func(path, text string) bool { return text[0] == 'd' || within(path, "build") })
		return all
	}
	tried := files(trial.Top)
	equal(l, "", tried["coverage"])
	if l.random.IntN(3) == 0 {
		before := l.contents(l.dir)
		l.sh(l.dir, `echo meanwhile > moved`)
		_, err := l.task.Apply(l.Context(), take, trial)
		failsWith(l, err, "since the work was tried on it, in moved")
		l.sh(l.dir, `rm moved`)
		equal(l, before, l.contents(l.dir))
	}
	for wasKilled := true; wasKilled; {
		wasKilled, err = l.attempt(true, func() error {
			_, err := l.task.Apply(l.Context(), take, trial)
			return err
		})
		if _, isMoved := errors.AsType[*MovedError](err); isMoved && l.task.IsInCheckout() {
			err = nil // the kill came after the last write
		}
	}
	must(l, err)
	equal(l, tried, files(l.dir))
	return nil
}

func (l *life) undo(mayBeKilled bool) bool {
	return l.bridge("undo", mayBeKilled, func() error {
		_, err := l.task.Undo(l.Context())
		if err != nil && (!errors.Is(err, ErrNothingToUndo) || !l.task.IsPutAway()) {
			return err
		}
		return l.task.Reopen()
	})
}

// undoSurely has the user take back their later edits, if those are in the way.
func (l *life) undoSurely() {
	if l.undo(false) {
		return
	}
	l.tell("the user takes back their later edits")
	later := l.linesIn(l.dir).without(linesOf(fmt.Sprint(l.lastWritten)))
	for _, path := range editable {
		must(l, os.RemoveAll(filepath.Join(l.dir, path)))
		if _, text, was := strings.Cut(l.lastWritten[path], " "); was {
			must(l, disk.WriteFiles(l.dir, map[string]string{path: text}))
		}
	}
	if l.users = l.users.without(later); !l.undo(false) {
		l.Fatal("the undo is refused")
	}
}

func (l *life) playInCopy() {
	l.task = l.begin("", true)
	for range 20 {
		switch step := l.random.IntN(16); {
		case step < 2, step < 10 && l.task.IsPutAway():
			l.userEdits()
		case l.task.IsPutAway():
			l.undo(true)
		case l.task.IsInCheckout(): // by an apply that was killed at its end
			l.close("applied")
		case step < 8:
			l.agentEdits()
		case step < 9:
			l.tell("the check runs")
			l.command(l.task, `date +%N > coverage`)
		case step < 11:
			l.agentRunsGit()
		case step < 12:
			l.bridge("refresh", true, func() error {
				_, err := l.task.Refresh(l.Context(), nil)
				return err
			})
		default:
			l.close([]string{"applied", "tried", "tried", "tried", "branched", "discarded"}[l.random.IntN(6)])
		}
	}
	if l.task.IsPutAway() || l.task.IsInCheckout() {
		l.undoSurely()
	}
	l.has("the checkout", l.linesIn(l.dir), l.users)
	equal(l, true, disk.Exists(l.task.Workdir))
	l.has("the copy", l.linesInCopy(), l.agents)
}

// playInPlace has the user edit between and after the turns.
func (l *life) playInPlace() {
	l.task = l.begin("", false)
	for range 3 {
		l.playTurn()
		for range 2 {
			if l.random.IntN(4) > 0 {
				l.userEdits()
			} else if l.task.IsInCheckout() && l.undo(true) {
				l.has("the folder after an undo", l.linesIn(l.dir), l.users)
			}
			if !l.task.IsInCheckout() {
				l.undone = append(l.undone, l.agents)
				l.agents = lines{}
			}
		}
	}
	if l.task.IsInCheckout() && !l.undo(false) {
		return // the user has edited the agent's lines
	}
	l.has("the folder after the last undo", l.linesIn(l.dir), l.users)
	l.undone = append(l.undone, l.agents)

	// Further undos bring back all that any has taken out, unless the user has since edited the same lines.
	seen := lines{}
	for range 6 {
		if !l.undo(false) {
			return
		}
		maps.Copy(seen, l.linesIn(l.dir))
	}
	l.has("the folder after further undos", l.linesIn(l.dir), l.users)
	for _, taken := range l.undone {
		l.has("every redo", seen, taken)
	}
}

func (l *life) playTurn() {
	l.tell("a turn begins")
	must(l, l.task.BeginTurn(l.Context()))
	ignored := filepath.Join(l.dir, "build/report") // which no starting point holds
	l.users = l.users.without(linesOf(disk.ReadSmall(ignored)))
	for range 2 {
		l.agentEdits()
	}
	l.agentRunsGit()
	l.agents = l.agents.without(l.agents.without(l.linesIn(l.dir)), linesOf(disk.ReadSmall(ignored)))
	must(l, l.task.EndTurn(l.Context()))
	l.tell("the turn ends")
}
