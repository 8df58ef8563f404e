package delegation

import (
	"slices"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

const (
	truncating = "def total(prices):\n    return int(sum(prices) * 100) / 100\n"
	cartTests  = `import unittest

import cart


class CartTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(cart.add([], "tea"), ["tea"])

    def test_remove(self):
        self.assertEqual(cart.remove(["tea"], "tea"), [])
`
	halfToEven = "def total(prices):\n    return round(sum(prices), 2)\n"
	halfUp     = `from decimal import ROUND_HALF_UP, Decimal


def total(prices):
    exact = sum((Decimal(str(price)) for price in prices), Decimal())
    return exact.quantize(Decimal("0.01"), ROUND_HALF_UP)
`
)

func writes(name, text string) Step { return Bash("cat > " + name + " <<'END'\n" + text + "END") }

// Several tasks at once, by the calls of docs/delegation.md. -v logs their results. Each call is a
// process of its own.
func TestTheGuidesJob(t *testing.T) {
	t.Parallel()
	shop := project{Client: Connect(t)}
	shop.dir = shop.Host.Folder()
	shop.commit(map[string]string{
		".gitignore": ".venv/\n" + GateFile + "\n", ".venv/pyvenv.cfg": "", "price.py": truncating,
		"cart.py": "def add(cart, item):\n    return [*cart, item]\n\n\ndef remove(cart, item):\n    return [i for i in cart if i != item]\n",
	})
	call := func(status int, tool string, args ...Args) Result {
		t.Helper()
		r := Shell(t, "call", tool, JSON(Merge(nil, args...))).With("DSH_MCP_WAIT_S=80").Exits(status).Result()
		t.Log(tool, r.Raw)
		return r
	}
	in := func(s Session) Args { return Args{"session_id": s.ID} }
	start := func(name, prompt string, steps ...Step) Session {
		prompt += "\n" + Script(slices.Insert(steps, 0, Gate())...)
		return shop.SessionOf(call(1, "dsh_delegate", isolated, NoWait, Args{"workspace_path": shop.dir, "prompt_id": name, "prompt": prompt}).
			Is("running").Has("promptId", name).Has("notCopied", []string{".venv/ (Python virtual environment: it would test the original's code)"}))
	}

	a := start("rounding", "total() in price.py truncates cents. Make it round half up. Check with: python3 -m unittest",
		writes("price.py", halfToEven), Say("total() now rounds to the cent."))
	b := start("cart-tests", "Write test_cart.py, covering add and remove in cart.py. Change no other file.",
		writes("test_cart.py", cartTests), Say("Added a test each for add and remove."))
	c := start("usage", "Write USAGE.md: how to build a cart and price it, with one example that you have run.",
		Risky("pip install --user rich"), writes("USAGE.md", "# Usage\n"), Say("I could not run an example."))

	b.OpenGate()
	call(0, "dsh_wait_turn", Args{"session_ids": []string{a.ID, b.ID, c.ID}}).Says("Added a test each for add and remove.").Has("sessionId", b.ID).
		Has("others", []Args{{"sessionId": a.ID, "status": "running"}, {"sessionId": c.ID, "status": "running"}}).
		Has("changes.files", []Args{{"path": "test_cart.py", "status": "added", "added": 11, "removed": 0}})
	c.OpenGate()
	awaiting := call(1, "dsh_wait_turn", Args{"session_ids": []string{a.ID, c.ID}}).Has("sessionId", c.ID).
		Has("pendingApprovals.0.toolName", "bash").Has("pendingApprovals.0.arguments.command", "pip install --user rich")
	call(0, "dsh_respond_approval", in(c), Args{"approval_id": awaiting.Approval().ApprovalID, "outcome": "rejected"})
	call(0, "dsh_wait_turn", in(c)).Says("I could not run an example.").Has("changes.files.0.path", "USAGE.md")
	a.OpenGate()
	call(0, "dsh_wait_turn", in(a)).Says("total() now rounds to the cent.")

	Mentions(t, call(0, "dsh_get_changes", in(a)).Diff, "-    return int(sum(prices) * 100) / 100\n+    return round(sum(prices), 2)\n")
	call(0, "dsh_send_message", in(a), Args{"prompt": "Use Decimal, not round(): it rounds half to even.\n" +
		Script(writes("price.py", halfUp), Say("It now uses ROUND_HALF_UP."))}).Says("It now uses ROUND_HALF_UP.").Has("turn", 2).
		Has("changes.files", []Args{{"path": "price.py", "status": "modified", "added": 5, "removed": 1}})
	Same(t, "git status before apply", shop.git("status", "--porcelain"), "")

	call(0, "dsh_close_session", in(a), Args{"changes": "apply"}).Has("applied.files.0.path", "price.py")
	call(0, "dsh_close_session", in(b), Args{"changes": "apply"}).Has("applied.files.0.path", "test_cart.py")
	call(0, "dsh_close_session", in(c), Args{"changes": "discard"})
	Same(t, "git status", shop.git("status", "--porcelain"), " M price.py\n?? test_cart.py\n")
	shop.holds(map[string]string{"price.py": halfUp, "test_cart.py": cartTests})
	Same(t, "copies left", []bool{Exists(a.Dir), Exists(b.Dir), Exists(c.Dir)}, make([]bool, 3))
}
