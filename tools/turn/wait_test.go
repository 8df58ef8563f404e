package turn

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

var (
	running   = dsh.Turn{Session: "s", Number: 1, Status: dsh.Running}
	completed = dsh.Turn{Session: "s", Number: 1, Status: dsh.Completed}
	approving = dsh.Turn{Session: "s", Number: 1, Status: dsh.AwaitingApproval, Pending: dsh.Pending{Approvals: []dsh.Approval{{ID: "a"}}}}
	asking    = dsh.Turn{Session: "s", Number: 1, Status: dsh.AwaitingAnswer, Pending: dsh.Pending{Questions: []dsh.Questionnaire{{ID: "q", Questions: []dsh.Question{{ID: "name"}}}}}}
	blocked   = dsh.Turn{Session: "s", Status: dsh.Running, Pending: approving.Pending}

	errDown = errors.New("down")
)

// fakeTurn is a turn, its waiter and its DSH. Any decision completes it.
type fakeTurn struct {
	now                  dsh.Turn
	later                chan dsh.Turn
	decided              string
	reachErr, sessionErr error
}

func (f *fakeTurn) Session() string                       { return f.now.Session }
func (f *fakeTurn) PromptID() string                      { return "p" }
func (f *fakeTurn) WaitingFor() string                    { return "" }
func (f *fakeTurn) Close()                                {}
func (f *fakeTurn) Reach(context.Context) (string, error) { return "", f.reachErr }

func (f *fakeTurn) Surroundings(context.Context) (dsh.Surroundings, error) {
	return dsh.Surroundings{}, f.sessionErr
}

func (f *fakeTurn) Wait(_, waitCtx context.Context, enough func(dsh.Turn) bool) (dsh.Turn, error) {
	for !enough(f.now) && !f.now.Status.Ended() && waitCtx.Err() == nil {
		select {
		case f.now = <-f.later:
		case <-waitCtx.Done():
		}
	}
	return f.now, nil
}

func (f *fakeTurn) Decide(_ context.Context, _, _ string, outcome dsh.Outcome) error {
	f.now, f.decided = completed, string(outcome)
	return nil
}

func (f *fakeTurn) Answer(_ context.Context, _, _ string, answers []dsh.Answer) error {
	f.now, f.decided = completed, answers[0].Custom
	return nil
}

// fakeClient has a model if it has a reply, and a user if it has a form.
type fakeClient struct {
	reply    string
	form     mcp.Answers
	formErr  error
	silent   bool
	progress []string
}

func (c *fakeClient) Progress(message string) { c.progress = append(c.progress, message) }
func (c *fakeClient) CanSample() bool         { return c.reply != "" }
func (c *fakeClient) CanElicit() bool         { return c.form != nil || c.formErr != nil }

func (c *fakeClient) Sample(ctx context.Context, _, _ string) (string, error) {
	return c.reply, c.think(ctx)
}

func (c *fakeClient) Elicit(ctx context.Context, _ mcp.Form) (mcp.Answers, error) {
	if c.formErr != nil {
		return nil, c.formErr
	}
	return c.form, c.think(ctx)
}

func (c *fakeClient) think(ctx context.Context) error {
	if c.silent {
		<-ctx.Done()
	}
	return ctx.Err()
}

const timeout, samplingTimeout = 50 * time.Second, 25 * time.Second

func newWait(host DSH, client mcp.Caller) *Wait {
	return NewWait(Options{DSH: host, Caller: client, Start: time.Now(), Timeout: timeout, SamplingTimeout: samplingTimeout})
}

func TestWhoDecides(t *testing.T) {
	allow, reject := mcp.Answers{decisionField: {"allowed-once"}}, mcp.Answers{decisionField: {"rejected"}}
	for name, c := range map[string]struct {
		turn      dsh.Turn
		client    fakeClient
		approvals string
		decided   string
		took      time.Duration
	}{
		"nobody to ask":                {turn: approving},
		"the model":                    {turn: approving, client: fakeClient{reply: "allowed-once"}, decided: "allowed-once"},
		"an unclear model":             {turn: approving, client: fakeClient{reply: "sure"}},
		"a silent model":               {turn: approving, client: fakeClient{reply: "allowed-once", silent: true}, took: samplingTimeout},
		"the user":                     {turn: approving, client: fakeClient{form: reject}, decided: "rejected"},
		"an empty form":                {turn: approving, client: fakeClient{form: mcp.Answers{}}},
		"the user before the model":    {turn: approving, client: fakeClient{reply: "allowed-once", form: reject}, decided: "rejected"},
		"no model after a dismissal":   {turn: approving, client: fakeClient{reply: "allowed-once", formErr: mcp.ErrDeclined}},
		"a bare yes, then the model":   {turn: approving, client: fakeClient{reply: "rejected", formErr: mcp.ErrEmptyForm}, decided: "rejected"},
		"a bare yes, people only":      {turn: approving, client: fakeClient{reply: "allowed-once", formErr: mcp.ErrEmptyForm}, approvals: ByHuman},
		"a silent user":                {turn: approving, client: fakeClient{form: allow, silent: true}, took: timeout},
		"people only":                  {turn: approving, client: fakeClient{reply: "allowed-once", form: reject}, approvals: ByHuman, decided: "rejected"},
		"people only, and none":        {turn: approving, client: fakeClient{reply: "allowed-once"}, approvals: ByHuman},
		"the caller only":              {turn: approving, client: fakeClient{reply: "allowed-once", form: allow}, approvals: ByCaller},
		"a question":                   {turn: asking, client: fakeClient{form: mcp.Answers{"answer1_text": {"Ada"}}}, decided: "Ada"},
		"a question is not for models": {turn: asking, client: fakeClient{reply: "Ada"}},
		"another turn's approval":      {turn: blocked, client: fakeClient{reply: "allowed-once"}, took: blockedGrace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := &fakeTurn{now: c.turn}
				wait := newWait(host, &c.client)
				wait.Approvals = c.approvals
				report, err := wait.For(t.Context(), host)
				want := c.turn.Pending.Status()
				if c.decided != "" {
					want = dsh.Completed
				}
				if took := time.Since(wait.Start); err != nil || host.decided != c.decided || report.Turn.Status != want || took != c.took {
					t.Errorf("%s after %s, decided %q, error %v", report.Turn.Status, took, host.decided, err)
				}
			})
		})
	}
}

func TestFirstOfSeveral(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := &fakeTurn{now: dsh.Turn{Session: "slow", Status: dsh.Running}}, &fakeTurn{now: running, later: make(chan dsh.Turn, 1)}
		time.AfterFunc(time.Second, func() { quick.later <- completed })
		wait := newWait(slow, quiet{new(fakeClient)})
		wait.Many = true
		report, err := wait.For(t.Context(), slow, quick)
		if err != nil || report.Turn.Status != dsh.Completed || len(report.Others) != 1 || report.Others[0].Session != "slow" || time.Since(wait.Start) != time.Second {
			t.Errorf("%+v, error %v", report, err)
		}
	})
}

type quiet struct{ mcp.Caller }

func (quiet) Progress(string) {}

func TestProgressTellsEachChangeOnce(t *testing.T) {
	calling := running
	calling.Step, calling.Calls = 2, []dsh.ToolCall{{Name: "bash", Arguments: []byte(`{"command":"go\ttest"}`)}}
	host, client := &fakeTurn{now: dsh.Turn{Status: dsh.Running}, later: make(chan dsh.Turn, 4)}, new(fakeClient)
	for _, turn := range []dsh.Turn{running, running, calling, completed} {
		host.later <- turn
	}
	synctest.Test(t, func(t *testing.T) {
		_, err := newWait(host, client).For(t.Context(), host)
		if want := []string{"queued", "turn 1, step 1", "turn 1, step 2: bash go test"}; err != nil || !slices.Equal(client.progress, want) {
			t.Errorf("progress %q, error %v", client.progress, err)
		}
	})
}

func TestDSHGoesAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := &fakeTurn{now: running, reachErr: errDown}
		_, err := newWait(silent, new(fakeClient)).For(t.Context(), silent)
		if unknown, is := errors.AsType[*UnknownStateError](err); !is || unknown.PromptID != "p" || !errors.Is(err, errDown) {
			t.Errorf("under a running turn: error %v", err)
		}
		answered := &fakeTurn{now: completed, reachErr: errDown, sessionErr: errDown}
		if report, err := newWait(answered, new(fakeClient)).For(t.Context(), answered); err != nil || report.Turn.Status != dsh.Completed || report.SessionErr == nil {
			t.Errorf("after the answer: %+v, error %v", report, err)
		}
	})
}
