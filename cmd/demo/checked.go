package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"dshbridge/dsh/dshtest"
)

const (
	price      = "price.js"
	truncating = "const cents = require('cents')\nexports.total = prices => Math.trunc(cents(prices)) / 100\n"
	shopTests  = "node --test"
)

// shop is a Node project whose test fails, and needs a package that git ignores.
var shop = map[string]string{
	".gitignore":                  "node_modules/\n",
	"node_modules/cents/index.js": "module.exports = prices => prices.reduce((sum, price) => sum + price * 100, 0)\n",
	price:                         truncating,
	"price.test.js": `const assert = require('node:assert'), test = require('node:test'), { total } = require('./price')
test('half a cent goes up', () => assert.equal(total([0.125]), 0.13))
test('less goes down', () => assert.equal(total([0.124]), 0.12))
`,
}

// checkedTask delegates, reviews and applies one task with a check, as in docs/delegation.md.
func (d *demo) checkedTask() {
	brief, err := dshtest.StartBridge(d.ctx, dshtest.BridgeOptions{Args: []string{"--brief"}, Env: d.host.BridgeEnv(), Dir: d.host.Root})
	if d.must(err); err != nil {
		return
	}
	defer brief.Close()
	defer func(full *dshtest.Bridge) { d.bridge = full }(d.bridge)
	d.bridge = brief

	checkout := d.checkout(shop)
	isAsBefore := func() bool { return d.read(filepath.Join(checkout, price)) == truncating }
	session := d.delegateChecked(checkout)
	d.expect(isAsBefore(), "an isolated task changed the checkout")

	r := d.call("dsh_get_changes", "", object{"session_id": session})
	d.expectOf(r, r.OK && strings.Contains(r.Diff, "\n+exports.total = prices => Math.round("))
	d.showDiff(r.Diff)

	d.apply(session)
	d.command(checkout, "sh", "-c", shopTests)
	d.show("`%s` now passes in the checkout too.", shopTests)

	r = d.call("dsh_undo_task", "", object{"session_id": session})
	d.expectOf(r, r.OK && isAsBefore())
	d.show("%s is as it was, and the task's copy is back.", price)
}

// delegateChecked has the model get it wrong and say that all is well, then mend it when told.
func (d *demo) delegateChecked(checkout string) (session string) {
	const request, claim, answer = "Make total() round to the nearest cent.", "Done. All tests pass.", "total() now rounds half up."
	replace := func(old, with string) dshtest.Step {
		return dshtest.Bash(fmt.Sprintf("sed s/%s/%s/ %[3]s > new && mv new %[3]s", old, with, price))
	}
	r := d.call("dsh_delegate", fmt.Sprintf("%q, with node_modules, checked by `%s`, for at most $0.05", request, shopTests), object{
		"workspace_path": checkout, "include": []string{"node_modules"},
		"check": shopTests, "protect": []string{"*.test.js"}, "max_cost_usd": 0.05, "timeout_s": 120,
		"prompt": prompt(request,
			replace("trunc", "ceil"), dshtest.Say(claim),
			replace("ceil", "round"), dshtest.Say(answer)),
	})
	d.expectOf(r, r.OK && r.FinalText == claim+"\n\n"+answer && r.Check.Status == "passed" && r.Check.Rounds == 1 && r.CostUSD > 0 && r.Changes.String() == price+" +1 -1")
	d.show("%s", r.raw)
	d.show("That is all that the caller reads: %d bytes, after %v. The work cost $%.4f at list price.", len(r.raw), r.took, r.CostUSD)

	second := d.call("dsh_read_history", "what happened meanwhile", object{"session_id": r.SessionID, "turn": 2})
	d.expectOf(second, second.OK && strings.Contains(second.Text, "exited with code 1"))
	d.show("After turn 1 the model said %q DSH ran the tests, and they exited 1.", claim)
	d.show("The bridge sent their output back in %d follow-up. After turn %d the check %s.", r.Check.Rounds, r.Turn, r.Check.Status)
	return r.SessionID
}
