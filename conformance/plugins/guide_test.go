package plugins_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

// inGuide gives the matches of a pattern in the page on plugins.
func inGuide(t *testing.T, pattern string, count int) [][]string {
	page, err := os.ReadFile("../../docs/plugins.md")
	rig.Must(t, err)
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1)
	if len(found) != count {
		t.Fatalf("the guide has %d matches of %s, want %d", len(found), pattern, count)
	}
	return found
}

func guideHalves(t *testing.T) (host, client string) {
	blocks := inGuide(t, "(?s)```js\n(.*?)```", 2)
	return blocks[0][1], blocks[1][1]
}

func TestTheGuidesPluginWorks(t *testing.T) {
	code, _ := guideHalves(t)
	steps := inGuide(t, "(?m)^\\| `(dsh_\\w+)` \\| `(.*)` \\| `(.*)` \\|$", 6)
	anyone := connect(t, installed(t))
	owner := anyone.inNewSession()
	for i, step := range steps {
		var args object
		rig.Must(t, json.Unmarshal([]byte(strings.Replace(step[2], "CODE", strconv.Quote(code), 1)), &args))
		has(t, anyone.ok(step[1], args), step[3])
		want := "unknown tool"
		if i >= 1 && i <= 3 {
			want = "3 words"
		}
		matches(t, owner.modelCalls("count_words", object{"text": "one two three"}), want)
	}
}

func TestTheExampleInTheToolsDescriptionWorks(t *testing.T) {
	c := connect(t, installed(t), "--toolsets", "sessions,plugins").inNewSession()
	raw, err := c.bridge.Request(t.Context(), "tools/list", nil)
	rig.Must(t, err)
	var list struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	rig.Must(t, json.Unmarshal(raw, &list))
	size, examples := 0, [][]string(nil)
	for _, tool := range list.Tools {
		if strings.HasPrefix(tool.Name, "dsh_plugin") || strings.HasPrefix(tool.Name, "dsh_inspect") {
			size += len(tool.Description) + len(tool.InputSchema)
			examples = append(examples, regexp.MustCompile(`(?m)^(host|client): (return .*)$`).FindAllStringSubmatch(tool.Description, -1)...)
		}
	}
	if size >= 5000 || len(examples) != 2 {
		t.Fatalf("the plugin tools take %d bytes and have %d examples", size, len(examples))
	}
	run, _ := c.define(object{"host": examples[0][2]})
	c.ok("dsh_plugin_run", run)
	matches(t, c.modelCalls("shout", object{"text": "hello"}), "HELLO")
	c.define(object{"client": examples[1][2]})
}

func TestAClientHalfAppearsOnceAPersonAllowsIt(t *testing.T) {
	page := dshtest.Browser(t)
	c := connect(t, installed(t)).inNewSession()
	hostHalf, clientHalf := guideHalves(t)
	run, plugin := c.define(object{"host": hostHalf, "client": clientHalf})
	has(t, c.ok("dsh_plugin_run", run), `{"status":"awaiting-approval","host":null}`)
	holdsInPage := func(expression string) bool {
		yes, err := chromedp.Run(page, chromedp.Evaluate[bool](expression))
		rig.Must(t, err)
		return yes
	}
	const shown, allow = `document.body.textContent.includes('Words are counted')`, `document.querySelector('[data-cordis-approve]')`

	rig.Must(t, chromedp.Do(page, chromedp.Navigate(c.host.LaunchURL)))
	rig.Until(t, "the request in the page", func() bool { return holdsInPage("!!" + allow) })
	has(t, c.plugins(), `[{"state":"awaiting-approval","pendingApproval":{"mode":"run"}}]`)
	matches(t, c.modelCalls("count_words", object{"text": "a b"}), "unknown tool")
	if holdsInPage(shown) {
		t.Fatal("it ran before it was allowed")
	}
	holdsInPage(allow + ".click(), true")
	rig.Until(t, "the label", func() bool { return holdsInPage(shown) })
	c.awaitState(plugin, "running")

	query := object{"platform": "client", "provider": "Slots", "method": "listSubTree"}
	matches(t, c.ok("dsh_inspect_query", query)["data"], "sidebar")
	c.ok("dsh_plugin_stop", plugin)
	rig.Until(t, "the label to go", func() bool { return !holdsInPage(shown) })

	rig.Must(t, chromedp.Do(page, chromedp.Navigate("about:blank")))
	rig.Must(t, chromedp.Cancel(page))
	impatient := connect(t, c.host, "--timeout", "8")
	impatient.session = c.session // DSH's page may have opened another
	impatient.refused("dsh_inspect_query", query, "open DSH's page")
}
