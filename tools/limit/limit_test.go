package limit

import (
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
)

func at(second int64) time.Time {
	if second == 0 {
		return time.Time{}
	}
	return time.Unix(second, 0)
}

// turn runs from one second to another, and waits between each further pair. A 0 has not come yet.
func turn(from, to int64, waits ...int64) dsh.TurnLog {
	t := dsh.TurnLog{Turn: dsh.Turn{Step: 2, Status: dsh.Completed}, Started: at(from), Ended: at(to)}
	if to == 0 {
		t.Status = dsh.Running
	}
	for i := 0; i < len(waits); i += 2 {
		t.Waits = append(t.Waits, dsh.Wait{From: at(waits[i]), To: at(waits[i+1])})
	}
	return t
}

func TestTimeCountsWorkAlone(t *testing.T) {
	for name, test := range map[string]struct {
		turns   []dsh.TurnLog
		seconds int
		working bool
	}{
		"nothing":                     {nil, 0, false},
		"running":                     {[]dsh.TurnLog{turn(90, 0)}, 10, true},
		"a gap before a follow-up":    {[]dsh.TurnLog{turn(10, 20), turn(50, 55)}, 15, false},
		"a subagent beside and after": {[]dsh.TurnLog{turn(10, 20), turn(15, 30)}, 20, false},
		"a decision":                  {[]dsh.TurnLog{turn(10, 0, 20, 95)}, 15, true},
		"waiting now":                 {[]dsh.TurnLog{turn(10, 0, 20, 0)}, 10, false},
		"a subagent's decision":       {[]dsh.TurnLog{turn(10, 50), turn(15, 45, 20, 40)}, 20, false},
		"ended undecided":             {[]dsh.TurnLog{turn(10, 30, 20, 0), turn(40, 45)}, 15, false},
		"DSH's clock is ahead":        {[]dsh.TurnLog{turn(105, 0)}, 0, true},
	} {
		want := Used{Steps: 2 * len(test.turns), Time: time.Duration(test.seconds) * time.Second, Priced: true, Working: test.working}
		if got := Measure(test.turns, nil, at(100)); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

func TestExceeded(t *testing.T) {
	limits := Limits{Steps: 10, Minutes: 1, CostUSD: 0.5}
	for want, used := range map[string]Used{
		"":                  {Steps: 10, Time: time.Minute, CostUSD: 0.5, Priced: true},
		"began 11 steps":    {Steps: 11, Priced: true},
		"worked for 1m1s":   {Time: 61 * time.Second, Priced: true},
		"cost $0.6":         {CostUSD: 0.6, Priced: true},
		"that has no price": {},
	} {
		if got := limits.Exceeded(used); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%+v: %q, want %q", used, got, want)
		}
		if got := (Limits{}).Exceeded(used); got != "" {
			t.Errorf("without limits: %q", got)
		}
	}
}

func TestACeilingIsAlsoTheDefault(t *testing.T) {
	if got := (Limits{Steps: 99, Minutes: 1}).Within(Limits{Steps: 10, CostUSD: 2}); got != (Limits{Steps: 10, Minutes: 1, CostUSD: 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestLeft(t *testing.T) {
	used := Used{Time: 30 * time.Second, Working: true}
	for limits, want := range map[Limits]time.Duration{{}: time.Hour, {Minutes: 1}: 30001 * time.Millisecond, {Minutes: 1e300}: time.Hour} {
		if got := limits.Left(used, time.Hour); got != want {
			t.Errorf("%+v: %v, want %v", limits, got, want)
		}
	}
}

// DSH names no model for a request that it will retry, as after an empty answer.
func TestAFailedFirstRequestIsNoModelWithoutAPrice(t *testing.T) {
	retried, used := turn(90, 0), dsh.Usage{Input: 9000}
	retried.Charges = []dsh.Charge{{Usage: used}}
	if got := (Limits{CostUSD: 1}).Exceeded(Measure([]dsh.TurnLog{retried}, nil, at(100))); got != "" {
		t.Errorf("before the retry: %s", got)
	}
	retried.Charges = append(retried.Charges, dsh.Charge{Model: "other", Usage: used})
	if Measure([]dsh.TurnLog{retried}, nil, at(100)).Priced {
		t.Error("the retry's model has no price")
	}
}

func TestTheDefaultLimit(t *testing.T) {
	unpriced := func(steps int) Used { return Used{Steps: steps} }
	for name, test := range map[string]struct {
		limits Limits
		used   Used
		over   bool
	}{
		"within two dollars":             {Limits{}.OrDefault(), Used{Steps: 900, CostUSD: 2, Priced: true}, false},
		"past two dollars":               {Limits{}.OrDefault(), Used{CostUSD: 2.01, Priced: true}, true},
		"within 500 unpriced steps":      {Limits{}.OrDefault(), unpriced(500), false},
		"past 500 unpriced steps":        {Limits{}.OrDefault(), unpriced(501), true},
		"the caller's steps stand in":    {Limits{Steps: 800}.OrDefault(), unpriced(800), false},
		"a higher ceiling raises none":   {Limits{}.OrDefault().Within(Limits{CostUSD: 9}), Used{CostUSD: 3, Priced: true}, true},
		"a lower ceiling holds":          {Limits{}.OrDefault().Within(Limits{CostUSD: 1}), Used{CostUSD: 1.5, Priced: true}, true},
		"a ceiling on cost needs prices": {Limits{}.OrDefault().Within(Limits{CostUSD: 1}), unpriced(1), true},
	} {
		if why := test.limits.Exceeded(test.used); (why != "") != test.over {
			t.Errorf("%s: %q", name, why)
		}
	}
}
