package chaos

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dshbridge/dsh/dshtest"
)

// A decision is what any caller does about a prompt's approval.
type decision string

const (
	noApproval decision = ""
	allow      decision = "allowed-once"
	reject     decision = "rejected"
	leave      decision = "let me think about it" // and in the end the turn is cancelled
)

// A prompt has a name that is in its text, its answer and its command, and in no other's.
type prompt struct {
	number       int
	name         string
	text, answer string
	decision     decision

	named     bool // it has its name as prompt_id
	delegated bool // it goes by dsh_delegate, to a session of its own
	sentTwice bool // two callers send it at once
	repeated  bool // it is sent again after it has completed
	fickle    bool // its callers abandon some calls

	task *task // if it is delegated in the checkout

	allowed atomic.Bool // somebody has said so, whether or not DSH heard it

	mu    sync.Mutex
	ends  []result // what each of its callers was told at last
	trace []string
}

func nameOf(number int) string { return fmt.Sprintf("job%06d", number) }

var namePattern = regexp.MustCompile(`job(\d{6})`)

func numberOf(text string) (number int, found bool) {
	match := namePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}

func plainPrompt(number int) *prompt {
	p := &prompt{number: number, name: nameOf(number), named: true}
	p.script(dshtest.Say("The answer to " + p.name))
	return p
}

func drawPrompt(number int, random *rand.Rand, withChecks bool) *prompt {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	p := &prompt{number: number, name: nameOf(number), named: !oneIn(3), fickle: oneIn(8)}
	if p.named {
		p.delegated, p.sentTwice, p.repeated = oneIn(20), oneIn(6), oneIn(6)
	}
	answer := dshtest.Step{
		Text: "The answer to " + p.name + ", 答案. ", Repeat: 1 + random.IntN(20), Chunks: 1 + random.IntN(8), DelayMs: random.IntN(100),
	}
	if number%promptsPerTask == 0 {
		drawTask(p, number/promptsPerTask, random, answer, withChecks)
		return p
	}
	if !oneIn(3) {
		p.script(answer)
		return p
	}
	p.decision = []decision{allow, allow, reject, reject, leave}[random.IntN(5)]
	command := dshtest.Risky(`echo ` + p.name + ` >> "$HOME/` + commandLog + `"`)
	command.Text, command.DelayMs = "A command for "+p.name, random.IntN(50)
	p.script(command, answer)
	return p
}

func (p *prompt) script(steps ...dshtest.Step) {
	var texts []string
	for _, step := range steps {
		if step.Text != "" {
			texts = append(texts, strings.Repeat(step.Text, max(1, step.Repeat)))
		}
	}
	p.text, p.answer = dshtest.Script(steps...), strings.Join(texts, "\n\n")
}

func (p *prompt) note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trace = append(p.trace, time.Now().Format("\t15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (p *prompt) end(last result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ends = append(p.ends, last)
}

// The following are for a prompt whose callers have finished.

func (p *prompt) gotTurn() bool {
	return slices.ContainsFunc(p.ends, func(r result) bool { return r.Turn > 0 })
}

func (p *prompt) completed() bool {
	return slices.ContainsFunc(p.ends, func(r result) bool { return r.OK })
}

// saidNotToHaveRun needs all callers to agree, since one rightly sends what the other could not.
func (p *prompt) saidNotToHaveRun() bool {
	return len(p.ends) > 0 && !slices.ContainsFunc(p.ends, func(r result) bool { return !r.saysNothingRan() })
}

func (p *prompt) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return fmt.Sprintf("%s (decision %q, named %t, sentTwice %t):\n%s",
		p.name, p.decision, p.named, p.sentTwice, strings.Join(p.trace[max(0, len(p.trace)-20):], "\n"))
}
