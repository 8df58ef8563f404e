package chaos

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"dshbridge/dsh/dshtest"
)

// The streams of the seed that faults draw on. Those from 0 up are the prompts'.
const connectionStream, outageStream = -1, -2

// makeFaults breaks some connections all along, and causes an outage whenever one is due.
// The supervisor is ended after each.
func (r *run) makeFaults(ctx context.Context) {
	connections, random := r.random(connectionStream), r.random(outageStream)
	r.relay.SetFaults(func() dshtest.Fault { return r.drawFault(connections) })
	defer r.relay.SetFaults(nil)
	defer r.relay.Cut(0) // or open connections would keep their faults

	outages := []event{hostCrashed, bridgeKilled, bridgeKilled, bridgeKilled, allCut, allCut}
	for {
		random.Shuffle(len(outages), func(i, j int) { outages[i], outages[j] = outages[j], outages[i] })
		for _, outage := range outages {
			select {
			case <-ctx.Done():
				return
			case <-r.outageDue:
			}
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			if err := r.cause(outage, random); err != nil {
				r.giveUp("no restart after: "+string(outage), err)
			}
			r.count(outage)
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			r.outages = append(r.outages, time.Now().Format("15:04:05.000 ")+"supervisor ended")
			r.endSupervisor()
		}
	}
}

func (r *run) cause(outage event, random *rand.Rand) error {
	r.outages = append(r.outages, time.Now().Format("15:04:05.000 ")+string(outage))
	switch outage {
	case hostCrashed:
		r.crashedAt.Store(time.Now().Unix())
		return r.host.crash()
	case bridgeKilled:
		return r.victim.kill()
	}
	r.relay.Cut(time.Duration(random.IntN(300)) * time.Millisecond)
	return nil
}

func (r *run) drawFault(random *rand.Rand) (fault dshtest.Fault) {
	if random.Float64() >= r.faultyShare {
		return fault
	}
	// Each order of magnitude is as likely, so that both a short call and a long-lived socket are hit.
	between := func(low, high float64) int { return int(low * math.Pow(high/low, random.Float64())) }
	switch random.IntN(3) {
	case 0:
		fault.CutAfterSent = between(10, 20_000)
	case 1:
		fault.CutAfterReceived = between(10, 500_000)
	default:
		fault.Delay = time.Duration(between(1, 300)) * time.Millisecond
		r.count(repliesDelayed)
	}
	const shorterThanAnyHeader = 60
	if at := fault.CutAfterSent + fault.CutAfterReceived; at > 0 && at < shorterThanAnyHeader {
		r.count(surelyCut)
	}
	return fault
}
