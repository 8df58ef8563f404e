package supervise

import (
	"testing"

	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

func TestARefreshIsAdvisedOnlyWhereItCanHelp(t *testing.T) {
	apply := store.CloseRequest{Action: store.Apply}
	for name, c := range map[string]struct {
		landing    store.Landing
		copyPassed bool
		want       remedy.Remedy
	}{
		"all of a passing task": {store.Landing{Request: apply}, true, remedy.RefreshToMend},
		"a landing that mends":  {store.Landing{Request: apply, Mend: true}, false, remedy.RefreshToMend},
		"a failing task":        {store.Landing{Request: apply}, false, remedy.MendOrForce},
		"some of its files":     {store.Landing{Request: store.CloseRequest{Action: store.Apply, Paths: []string{"a"}}}, true, remedy.MendOrForce},
		"a branch":              {store.Landing{Request: store.CloseRequest{Action: store.Branch}}, true, remedy.MendOrForce},
	} {
		err := notPassed(&store.Verdict{Status: store.Failed}, &worktree.Trial{}, c.copyPassed, &c.landing)
		if got := remedy.Of(err); got != c.want {
			t.Errorf("%s: the remedy is %q, want %q", name, got, c.want)
		}
	}
}
