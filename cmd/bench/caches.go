package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"dshbridge/dsh/dshtest"
)

// A project is a small program with real dependencies, which the benchmark fetches from their registry.
type project struct {
	name    string
	program string // without which its rows are left out
	create  string // a script that writes it
	edit    string // a change to its code, with %s for a new word
	setup   string
	check   string
}

var projects = []project{
	{
		name:    "Go",
		program: "go",
		create: `go mod init shop
			echo 'package shop; import ("testing"; "github.com/spf13/cobra"; "go.yaml.in/yaml/v3"; "golang.org/x/text/language")
			func TestWord(t *testing.T) { t.Log(yaml.Marshal([]string{Word, new(cobra.Command).Name(), language.Dutch.String()})) }' > shop_test.go
			go get github.com/spf13/cobra@v1.9.1 go.yaml.in/yaml/v3@v3.0.4 golang.org/x/text@v0.26.0`,
		edit:  `echo 'package shop; const Word = "%s"' > word.go`,
		check: "go test ./...",
	},
	{
		name:    "Rust",
		program: "cargo",
		create: `ln -s "$(rustup show home)" ~/.rustup || true; cargo init --lib --name shop --vcs git; cargo add regex@1.11 serde_json@1.0
			echo 'pub mod word; #[test] fn word() { regex::Regex::new(&serde_json::json!(word::WORD).to_string()).unwrap(); }' > src/lib.rs`,
		edit:  `echo 'pub const WORD: &str = "%s";' > src/word.rs`,
		check: "cargo test",
	},
	{
		name:    "pnpm",
		program: "npm",
		create: `echo '{"type":"module"}' > package.json; echo node_modules > .gitignore; ~/pnpm add -D vitest@3.2.4 vite@6.3.5 typescript@5.8.3
			echo 'import { expect, test } from "vitest"; import { word } from "./word"; test("word", () => expect(word).toBeTruthy())' > word.test.ts`,
		edit:  `echo 'export const word = "%s"' > word.ts`,
		setup: "~/pnpm install",
		check: "~/pnpm exec vitest run",
	},
}

// cacheRows have the user's own commands, on the user's own warm caches, in the place of the bare wire.
func cacheRows() (rows []row) {
	for _, p := range projects {
		if _, err := exec.LookPath(p.program); err != nil {
			continue
		}
		beside := func(place string, byHand func(*trial) error) row {
			return row{
				name:  fmt.Sprintf("first verdict in a %s project, beside %s, ms", p.name, place),
				sizes: []size{{rounds: 5}}, needs: forTurns, prepare: p.prepare,
				measure: func(t *trial) error {
					if t.server == nil {
						return byHand(t)
					}
					return p.delegate(t)
				},
			}
		}
		rows = append(rows, beside("a fresh clone", p.inFreshClone), beside("the warm checkout", p.inCheckout))
	}
	return rows
}

func (p project) newEdit() string { return fmt.Sprintf(p.edit, rand.Text()) }

// asUser runs commands in a folder of the throwaway home, whose caches are the user's.
func asUser(ctx context.Context, dir string, commands ...string) error {
	const enter = `export RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup} HOME=$(dirname "$PWD") CI=1
		unset GOCACHE GOMODCACHE GOPATH CARGO_HOME CARGO_TARGET_DIR XDG_CACHE_HOME XDG_DATA_HOME; export GOFLAGS=-modcacherw
		`
	return shell(ctx, dir, enter+strings.Join(commands, "\n"))
}

// prepare makes the checkout, and warms the user's caches and the pool. Its trials get the checkout as their session.
func (p project) prepare(b *bench, ctx context.Context, _ int) (checkout string, err error) {
	if b.prepared[p.name] != "" {
		return b.prepared[p.name], nil
	}
	if p.name == "pnpm" {
		bin, err := dshtest.NPM(ctx, "pnpm", "pnpm@10.33.0")
		if err != nil {
			return "", err
		}
		if err := os.Symlink(filepath.Join(bin, "pnpm"), filepath.Join(b.host.Root, "pnpm")); err != nil {
			return "", err
		}
	}
	checkout = b.host.Folder()
	if err := asUser(ctx, checkout, p.create, p.newEdit(), p.check, commitAll); err != nil {
		return "", err
	}
	s, err := b.startServer(ctx, b.commands[ours])
	if err != nil {
		return "", err
	}
	defer s.Close()
	b.prepared[p.name] = checkout
	return checkout, p.delegate(&trial{ctx: ctx, server: s, session: checkout})
}

// delegate has a model that answers at once make the edit.
func (p project) delegate(t *trial) error {
	args := object{
		"workspace_path": t.session, "prompt": dshtest.Script(dshtest.Bash(p.newEdit())),
		"setup": p.setup, "check": p.check, "check_rounds": 0, "timeout_s": trialLimit.Seconds(),
	}
	var task result
	if err := t.time(func() error { return t.server.Call(t.ctx, "dsh_delegate", args, &task) }); err != nil {
		return err
	}
	if task.Check.Status != "passed" {
		return fmt.Errorf("the check is %q: %s", task.Check.Status, task.Error)
	}
	_, err := t.server.call(t.ctx, "dsh_close_session", object{"session_id": task.SessionID, "changes": "discard"})
	return err
}

// inFreshClone does not count the cloning.
func (p project) inFreshClone(t *trial) error {
	clone := t.session + "-" + rand.Text()
	if err := shell(t.ctx, t.session, "git clone -q . '"+clone+"'"); err != nil {
		return err
	}
	return t.time(func() error { return asUser(t.ctx, clone, p.setup, p.newEdit(), p.check) })
}

func (p project) inCheckout(t *trial) error {
	return t.time(func() error { return asUser(t.ctx, t.session, p.newEdit(), p.check) })
}
