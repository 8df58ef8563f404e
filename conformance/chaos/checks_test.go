package chaos

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

const (
	promptsPerTask = 7
	checkRounds    = 2
	maxSteps       = 2
)

// A task is what a prompt has that is delegated in the checkout.
type task struct {
	runaway  bool // it never ends by itself, and has a limit
	checked  bool
	failures int  // how many of its turns end without a pass
	vetoed   bool // before it lands, the user makes its check fail in the checkout
}

// drawTask takes the kinds in turn, so that a short run meets them all.
func drawTask(p *prompt, kind int, random *rand.Rand, answer dshtest.Step, withChecks bool) {
	kinds := []task{{}, {runaway: true}}
	if withChecks {
		kinds = []task{
			{checked: true, failures: 1},
			{checked: true, failures: checkRounds + 1},
			{checked: true, failures: 2 * random.IntN(2), vetoed: random.IntN(2) == 0},
			{runaway: true},
		}
	}
	p.named = true
	p.delegated = true
	p.task = &kinds[kind%len(kinds)]
	if p.task.runaway {
		step := dshtest.Bash("true")
		step.Text = "Once more for " + p.name
		p.script(append(slices.Repeat([]dshtest.Step{step}, maxSteps), dshtest.Step{DelayMs: 3_600_000})...)
		return
	}
	fix, breakWork, check := dshtest.Bash("touch "+p.mark()), dshtest.Bash("rm "+p.mark()), dshtest.Obey("check")
	steps := []dshtest.Step{dshtest.Bash("touch " + p.work())}
	for range p.task.failures {
		steps = append(steps, [][]dshtest.Step{{}, {check}, {fix, check, breakWork}}[random.IntN(3)]...)
		steps = append(steps, dshtest.Step{Text: "All tests of " + p.name + " pass.", DelayMs: random.IntN(100)})
	}
	p.script(append(steps, fix, answer)...)
}

// mark is the file that the check wants. Each follow-up names it.
func (p *prompt) mark() string { return fmt.Sprint("fixed", p.number) }

// veto is the file that the check does not want.
func (p *prompt) veto() string { return fmt.Sprint("veto", p.number) }

// work is the file that the agent writes first, whether or not it then passes.
func (p *prompt) work() string { return fmt.Sprint("work", p.number) }

func (c *caller) addTask(args *arguments) {
	p := c.prompt
	args.WorkspacePath = c.run.checkout
	if p.task.runaway {
		args.MaxSteps = maxSteps
	}
	if p.task.checked {
		args.Check = "test -e " + p.mark() + " && test ! -e " + p.veto()
		args.CheckRounds = checkRounds
	}
}

// checkVerdict holds a task's result against its script and its folder.
func (c *caller) checkVerdict(reply result, require func(bool, string)) {
	t := c.prompt.task
	if reply.Check.Status == "passed" {
		require(rig.Exists(reply.WorkspacePath, c.prompt.mark()), "a check passed on broken work")
	}
	switch reply.Status {
	case "completed":
		require(!t.runaway && t.checked == (reply.Check.Status == "passed") && reply.Check.Rounds == t.failures, "a task completed, but not by its passing run")
		if t.failures > 0 {
			c.run.count(mended)
		}
	case "check-failed":
		require(t.failures > checkRounds && reply.Check.Rounds == checkRounds && reply.Check.Status != "passed", "a check failed wrongly")
		c.run.count(checkFailed)
	case "over-limit":
		require(t.runaway, "a task without a limit was over one")
		c.run.count(overLimit)
	case "cancelled":
		// A crash can park the prompt in the queue, from which it is then withdrawn. One that had a turn is interrupted.
		require(reply.Turn == 0 && strings.Contains(reply.Error, "parked"), "a task was cancelled, which nobody asked for")
	}
}

var followUpPattern = regexp.MustCompile(`(?s)^The task's check has not passed \(follow-up (\d+) of.*test -e fixed(\d+)`)

// judgeFollowUps goes by what the model was sent.
func (r *run) judgeFollowUps(heard map[string]int) {
	sent := map[*prompt]map[int]int{}
	for text, times := range heard {
		if match := followUpPattern.FindStringSubmatch(text); match != nil {
			round, _ := strconv.Atoi(match[1])
			number, _ := strconv.Atoi(match[2])
			p := r.prompts[number]
			if sent[p] == nil {
				sent[p] = map[int]int{}
			}
			sent[p][round] += times
		}
	}
	for _, p := range r.prompts {
		for round, times := range sent[p] {
			if times > 1 || round > min(p.task.failures, checkRounds) {
				r.complain("a follow-up was sent twice, or for no reason", fmt.Sprintf("Rounds and their runs: %v. %v", sent[p], p))
			}
		}
		if p.task != nil && p.completed() && len(sent[p]) != p.task.failures {
			r.complain("a task was mended without its follow-ups", p)
		}
	}
}

// withoutNotes counts runs by the caller's own text.
func withoutNotes(runs map[string]int) map[string]int {
	own := map[string]int{}
	for text, times := range runs {
		text, _, _ = strings.Cut(text, "\n\n[Note from dshbridge]")
		own[text] += times
	}
	return own
}
