package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"dshbridge/dsh/companion"
)

type doctorCmd struct {
	JSON bool `help:"Print the findings as one JSON object."`
}

// A finding is the result of one check. Only a failure makes doctor fail.
type finding struct {
	Name   string  `json:"name"`
	Status verdict `json:"status"`
	Detail string  `json:"detail"`
	Remedy string  `json:"remedy,omitempty"`
}

type verdict string

const (
	checkPassed  verdict = "ok"
	checkNoted   verdict = "note"
	checkFailed  verdict = "failed"
	checkSkipped verdict = "skipped"
)

func (c doctorCmd) Run(a *app) error {
	findings, wire, reached := checkConnection(a)
	if reached {
		findings = append(findings, checkModels(a), checkCompanion(a))
	} else {
		findings = append(findings, unchecked("models"), unchecked("companion"))
	}
	findings = append(findings, checkStateFolder(a.StateDir), checkCopies(a))
	if reached {
		findings = append(findings, checkHost(a)...)
		findings = append(findings, checkSandbox(a)...)
	}
	findings = append(findings, checkSupervisor(a))
	if a.companion.HasProfile(companion.DesktopProfile) {
		findings = append(findings, checkDesktop(a))
	}
	ok := !slices.ContainsFunc(findings, func(f finding) bool { return f.Status == checkFailed })

	if c.JSON {
		encoder := json.NewEncoder(stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(struct {
			OK      bool      `json:"ok"`
			Version string    `json:"version"`
			URL     string    `json:"url"`
			Wire    string    `json:"wire,omitempty"`
			Checks  []finding `json:"checks"`
		}{ok, version, a.connector.URL(), wire, findings}); err != nil {
			return err
		}
	} else {
		printFindings(stdout, findings)
	}
	if !ok {
		return errReported
	}
	return nil
}

func printFindings(out io.Writer, findings []finding) {
	const columns = "%-8s%-14s"
	indent := fmt.Sprintf("\n"+columns, "", "")
	for _, f := range findings {
		text := f.Detail
		if f.Remedy != "" {
			text += "\n-> " + f.Remedy
		}
		fmt.Fprintf(out, columns+"%s\n", f.Status, f.Name, strings.ReplaceAll(text, "\n", indent))
	}
}
