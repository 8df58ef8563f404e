package check

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

//go:embed supervise.sh
var supervise string

// helpers are the functions that a strict script calls. They share its first line, so that bash's line numbers stay true.
const helpers = `__exit_if_failed() { local code=$?; [ $code = 0 ] || exit $code; }; ` +
	`__passed() { return $?; }; ` +
	// 141 is SIGPIPE: a later command had read all that it wanted.
	`__pipe_status() { while [ $# -gt 1 ]; do case $1 in 0|141) shift;; *) break;; esac; done; return $1; }; `

func bashScript(text string) (string, error) {
	strict, err := strictBash(text)
	if err != nil {
		return "", err
	}
	quoted := "'" + strings.ReplaceAll(strict, "'", `'\''`) + "'"
	return fmt.Sprintf("script=%s; mark=DSHBRIDGE_COMMAND=%s\n%s", quoted, rand.Text(), supervise), nil
}

// strictBash adds to a script what makes it fail as soon as one of its commands does.
// `set -e -o pipefail` would not do: it overlooks a failure left of && or after !, takes SIGPIPE for one, and changes conditions.
// Conditions, negated pipelines, substitutions, traps and background jobs are left as they are, with the functions that they call.
func strictBash(text string) (string, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		return "", fmt.Errorf("bash cannot read it, at line and column %w", err)
	}
	if len(file.Stmts) == 0 {
		return "", errNoCommand
	}
	calls := map[string]int{}
	syntax.Walk(file, func(node syntax.Node) bool {
		calls[calledName(node)]++
		return true
	})
	// A function is made strict if all its calls are. That may be so for the functions that it calls, so repeat.
	strictFunctions := map[string]bool{}
	for {
		w := rewriter{text: text, strictFunctions: strictFunctions, strictCalls: map[string]int{}}
		w.list(file.Stmts, false)
		known := len(strictFunctions)
		for name, count := range w.strictCalls {
			if count == calls[name] {
				strictFunctions[name] = true
			}
		}
		if len(strictFunctions) == known {
			return helpers + w.out.String() + text[w.copied:], nil
		}
	}
}

// calledName is the first word of a simple command, and empty for any other node.
func calledName(node syntax.Node) string {
	call, ok := node.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

// A rewriter copies a script from left to right, and inserts text on the way.
// Where its methods say handled, a || will deal with a failure, so that must not end the shell.
type rewriter struct {
	text   string
	copied uint
	out    strings.Builder

	strictFunctions map[string]bool
	strictCalls     map[string]int
}

func (w *rewriter) insert(offset uint, text string) {
	w.out.WriteString(w.text[w.copied:offset])
	w.out.WriteString(text)
	w.copied = offset
}

// list makes a list of statements end at its first failure, with that status.
func (w *rewriter) list(stmts []*syntax.Stmt, handled bool) {
	for i, stmt := range stmts {
		skippable := handled && i > 0
		isLast := i == len(stmts)-1
		if skippable {
			w.insert(stmt.Pos().Offset(), "__passed && { ")
		}
		w.statement(stmt, handled)
		switch {
		case isLast, stmt.Background:
		case isJump(stmt):
			w.insert(end(stmt), " || :")
		case !handled:
			w.insert(end(stmt), "; __exit_if_failed")
		}
		if skippable && stmt.Background {
			w.insert(stmt.Semicolon.Offset()+1, " };")
		} else if skippable {
			w.insert(end(stmt), "; }")
		}
	}
}

func (w *rewriter) statement(stmt *syntax.Stmt, handled bool) {
	if stmt.Negated || stmt.Background || isJump(stmt) {
		return
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(stmt) {
			w.insert(stmt.Pos().Offset(), "{ ")
			w.stages(stmt)
			w.insert(end(stmt), `; __pipe_status "${PIPESTATUS[@]}"; }`)
			return
		}
		w.statement(cmd.X, handled || cmd.Op == syntax.OrStmt)
		w.statement(cmd.Y, handled)
	case *syntax.CallExpr:
		w.strictCalls[calledName(cmd)]++
	case *syntax.FuncDecl:
		if cmd.Name != nil && w.strictFunctions[cmd.Name.Value] {
			w.statement(cmd.Body, true)
		}
	case *syntax.Subshell:
		w.list(cmd.Stmts, false)
	case *syntax.Block:
		w.list(cmd.Stmts, handled)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			w.list(branch.Then, handled)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			w.list(item.Stmts, handled)
		}
	case *syntax.ForClause:
		w.loop(stmt, cmd.Do, handled)
	case *syntax.WhileClause:
		w.loop(stmt, cmd.Do, handled)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.statement(cmd.Stmt, handled)
		}
	}
}

// stages goes through the commands of a pipeline, each of which has a shell of its own.
func (w *rewriter) stages(stmt *syntax.Stmt) {
	if !isPipe(stmt) {
		w.statement(stmt, false)
		return
	}
	pipe := stmt.Cmd.(*syntax.BinaryCmd)
	w.stages(pipe.X)
	w.stages(pipe.Y)
}

// loop makes a loop end at its first failure, which the next round would hide.
func (w *rewriter) loop(stmt *syntax.Stmt, body []*syntax.Stmt, handled bool) {
	if len(body) == 0 {
		return
	}
	last := body[len(body)-1]
	switch {
	case last.Background || isJump(last):
		w.list(body, handled)
	case handled:
		w.insert(stmt.Pos().Offset(), "{ __code=0; ")
		w.list(body, handled)
		w.insert(end(last), "; __code=$?; [ $__code = 0 ] || break")
		w.insert(end(stmt), "; __pipe_status $__code; }")
	default:
		w.list(body, handled)
		w.insert(end(last), "; __exit_if_failed")
	}
}

func isPipe(stmt *syntax.Stmt) bool {
	cmd, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return ok && (cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll)
}

// isJump recognises a condition written as `curl ... && break` or `grep -q TODO file && exit 1`, whose left side may fail.
func isJump(stmt *syntax.Stmt) bool {
	list, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || list.Op != syntax.AndStmt {
		return false
	}
	last := list.Y
	if block, ok := last.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		last = block.Stmts[len(block.Stmts)-1]
	}
	switch calledName(last.Cmd) {
	case "break", "continue", "return":
		return true
	case "exit":
		args := last.Cmd.(*syntax.CallExpr).Args
		return len(args) == 2 && strings.Trim(args[1].Lit(), "0") != ""
	}
	return false
}

// end is the offset after a statement's last word. The parser's own end includes a semicolon and the text of a here-document.
func end(stmt *syntax.Stmt) uint {
	var offset uint
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		offset = end(cmd.Y)
	case *syntax.FuncDecl:
		offset = end(cmd.Body)
	case *syntax.CoprocClause:
		offset = end(cmd.Stmt)
	case *syntax.TimeClause:
		offset = cmd.End().Offset()
		if cmd.Stmt != nil {
			offset = end(cmd.Stmt)
		}
	default:
		offset = cmd.End().Offset()
	}
	for _, redirect := range stmt.Redirs {
		offset = max(offset, redirect.Word.End().Offset())
	}
	return offset
}
