package remote

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

type job struct {
	dsh.Job
	Status string
}

// control is the baseline of session/control, which covers the live sessions.
type control struct {
	Projections map[string]struct{}
	Jobs        map[string][]job
}

func (w *wire) control(ctx context.Context) (control, error) {
	var baseline struct{ Value control }
	err := w.peek(ctx, "session/control", nothing, &baseline)
	return baseline.Value, err
}

func (w *wire) Jobs(ctx context.Context, session string) (running []dsh.Job, _ error) {
	jobs, err := w.allJobs(ctx, session)
	for _, job := range jobs {
		if job.Status == "running" || job.Status == "stopping" {
			running = append(running, job.Job)
		}
	}
	return running, err
}

// allJobs falls back on the control stream, which had the jobs before 0.1.7.
func (w *wire) allJobs(ctx context.Context, session string) ([]job, error) {
	if !w.lacksJobList.Load() {
		var rows struct{ Jobs []job }
		if err := w.peek(ctx, "job/list", request{inSession{session}}, &rows); !dsh.IsMismatch(err) {
			return rows.Jobs, err
		}
		w.lacksJobList.Store(true)
	}
	if w.lacksJobsAtAll.Load() {
		return nil, nil
	}
	live, err := w.control(ctx)
	if dsh.IsMismatch(err) || err == nil && live.Jobs == nil {
		w.lacksJobsAtAll.Store(true)
		return nil, nil
	}
	return live.Jobs[session], err
}

func (w *wire) KillJob(ctx context.Context, session, job string) error {
	return w.write(ctx, "job/kill", request{struct {
		inSession
		JobID string `json:"jobId"`
	}{inSession{session}, job}}, nil)
}

func (w *wire) InterruptSubagent(ctx context.Context, parent, subagent string) error {
	return w.route("subagents/interruptByParent", func(path string) error {
		var args any = link.NewInterruption(parent, subagent)
		if path == interruptByUser {
			args = struct {
				Child string `json:"childSessionId"`
			}{subagent}
		}
		return w.Call(ctx, link.Request{Method: path, Payload: payload{args}}, nil)
	})
}

func (w *wire) GoalArmed(ctx context.Context, session string) (bool, error) {
	var goal struct{ Phase, Activation string }
	err := w.read(ctx, "goals/get", toAgent{session}, &goal)
	return goal.Phase == "active" && goal.Activation == "armed", err
}

func (w *wire) Schedules(ctx context.Context, session string) (ids []string, _ error) {
	var schedules []struct{ ID string }
	err := w.read(ctx, "schedule/list", request{inSession{session}}, &schedules)
	if dsh.IsUnsupported(err) {
		return nil, nil
	}
	for _, schedule := range schedules {
		ids = append(ids, schedule.ID)
	}
	return ids, err
}

// DeleteSchedule may be repeated: DSH answers that the schedule is gone, which is no error.
func (w *wire) DeleteSchedule(ctx context.Context, session, id string) error {
	return w.read(ctx, "schedule/delete", request{struct {
		inSession
		ID string `json:"id"`
	}{inSession{session}, id}}, nil)
}
