package remote

import (
	"cmp"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// From 0.2.2, DSH puts some permissions as questions. A request that holds one is an approval as a
// whole, so that it is decided as approvals are and no answer can grant it.

type intent struct {
	Kind            string
	Approve, Reject string // labels of options
	Subject         struct{ Name, Detail string }
}

func asksPermission(q dsh.Question) bool { return parse[intent](q.Intent).Kind == "approval" }

func grantsPermission(questions []dsh.Question) bool {
	return slices.ContainsFunc(questions, asksPermission)
}

// describePermission shows all that allowing would grant.
func describePermission(questions []dsh.Question) (toolName, reason string) {
	var lines []string
	for _, q := range questions {
		if !asksPermission(q) {
			lines = append(lines, "Also asked, and left unanswered by a decision: "+q.Question)
			continue
		}
		i := parse[intent](q.Intent)
		toolName = cmp.Or(toolName, i.Subject.Name)
		lines = append(lines, q.Header, q.Question, q.Detail, i.Subject.Name, i.Subject.Detail)
		if i.Approve != "" {
			lines = append(lines, "Allowing selects: "+i.Approve)
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return cmp.Or(toolName, "permission"), strings.Join(lines, "\n")
}

// decidePermission selects the labels that DSH named, never the one that grants for ever.
func decidePermission(questions []dsh.Question, decision dsh.Outcome) (outcome, error) {
	answers := make([]dsh.Answer, len(questions))
	for n, q := range questions {
		answers[n] = dsh.Answer{ID: q.ID, Selected: []string{}}
		if !asksPermission(q) {
			continue
		}
		i := parse[intent](q.Intent)
		label := i.Reject
		if decision == dsh.Allowed {
			label = i.Approve
		}
		offered := slices.ContainsFunc(q.Options, func(option dsh.Option) bool { return option.Label == label })
		switch {
		case offered && i.Approve != i.Reject:
			answers[n].Selected = []string{label}
		case decision == dsh.Allowed:
			return outcome{}, dsh.Errorf(dsh.CodeProtocol, "DSH does not say which option allows this.").
				WithRemedy("Decide it in DSH's page, or reject it.")
		default:
			return dismissed(), nil
		}
	}
	return result(link.Answers{Answers: answers}), nil
}
