package remotehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"dshbridge/dsh/dshtest"
)

// toolArguments has the fields of every tool that the imitation plays.
type toolArguments struct {
	Command, Prompt, Description, Workdir string
	Background                            bool   `json:"run_in_background"`
	Escalation                            string `json:"sandbox_permissions"`
	Justification                         string
	Questions                             []object
	TimeoutMs                             int
}

func argumentsOf(step dshtest.Step) (args toolArguments) {
	_ = json.Unmarshal(encode(step.Args), &args)
	return args
}

func scriptIn(prompt string) (steps []dshtest.Step, scripted bool) {
	_, text, scripted := strings.Cut(prompt, "SCRIPT:")
	_ = json.NewDecoder(strings.NewReader(text)).Decode(&steps)
	return steps, scripted
}

// Unplayable names the first thing in a prompt's script that needs the real DSH, or is empty.
func Unplayable(prompt string) string {
	steps, _ := scriptIn(prompt)
	for _, step := range steps {
		switch args := argumentsOf(step); step.Tool {
		case "", "get_goal", "glob", "schedule_create", "ask_user_question":
		case "bash":
			if _, known := parseCommand(args.Command); !known || args.Workdir != "" || args.TimeoutMs != 0 {
				return "the command " + args.Command
			}
		case "subagent":
			if what := Unplayable(args.Prompt); what != "" {
				return what
			}
		default:
			return "the tool " + step.Tool
		}
	}
	return ""
}

func (s *session) runTool(ctx context.Context, callID string, step dshtest.Step) (text string, ok bool) {
	args := argumentsOf(step)
	switch {
	case step.Tool == "ask_user_question" && s.mode != "" && s.host.since(V021):
		return "DELEGATED_CALLER: a subagent cannot ask the user", false
	case step.Tool == "ask_user_question":
		return s.askUser(ctx, callID, args)
	case step.Tool == "subagent":
		return s.runSubagent(ctx, args), true
	case args.Escalation != "" && !s.askApproval(ctx, callID, step.Tool, args.Justification):
		return "refused", false
	}
	s.host.seen.Tools = append(s.host.seen.Tools, ToolRun{s.id, string(encode(step.Args)), args.Escalation != ""})
	if args.Background {
		return s.startJob(args.Command), true
	}
	return s.runCommand(ctx, args.Command, args.Escalation != ""), true
}

// askUser passes a question's own JSON on, so a script can give it an intent. A timeoutMs beside
// the questions makes them timed.
func (s *session) askUser(ctx context.Context, callID string, args toolArguments) (text string, ok bool) {
	for _, question := range args.Questions {
		if many, given := question["multi_select"]; given {
			question["multiSelect"] = many
			delete(question, "multi_select")
		}
	}
	request := object{"questions": args.Questions}
	if args.TimeoutMs > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(args.TimeoutMs)*time.Millisecond)
		defer cancel()
		request["wait"] = object{"callId": callID, "timed": true}
	}
	outcome := s.raise(ctx, "user-questions/request", request)
	return string(encode(outcome["value"])), outcome["kind"] == "result"
}

func (s *session) askApproval(ctx context.Context, callID, tool, reason string) (allowed bool) {
	if s.mode != "" { // a subagent's approval policy is "never"
		return false
	}
	id := "approval-" + rand.Text()
	s.append("approval/asked", object{"id": id, "toolName": tool, "callId": callID, "reason": reason})
	request := object{"toolName": tool, "callId": callID, "reason": reason}
	if s.host.since(V017) {
		request["displayReason"] = object{"en": "in other words"}
	}
	decision, _ := s.raise(ctx, "approval/request", request)["value"].(string)
	if s.inTurn {
		s.append("approval/decided", object{"id": id, "outcome": cmp.Or(decision, "cancelled")})
	}
	return decision == "allowed-once" && ctx.Err() == nil
}
