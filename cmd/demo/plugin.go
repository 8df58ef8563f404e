package main

import (
	"regexp"

	"dshbridge/dsh/dshtest"
)

const wordCounter = `return {
  inject: ['tools'],
  apply(ctx) {
    harness.registerTool(ctx, harness.defineTool({
      name: 'count_words',
      description: 'Count the words in a text.',
      parameters: { text: { type: 'string', required: true } },
      output: { schema: { type: 'number' }, render: (args, n) => [{ type: 'text', text: n + ' words' }] },
      execute: args => args.text.split(/\s+/).filter(Boolean).length,
    }))
  },
}`

func (d *demo) plugin() {
	binary, err := dshtest.Binary(d.ctx)
	d.must(err)
	d.printf("   $ dshbridge install\n")
	answers := regexp.MustCompile(`The companion answers .*`).FindString(d.command(d.host.Root, binary, "install"))
	d.expect(answers != "", "install did not see the companion answer")
	d.show("%s", answers)

	defined := d.call("dsh_plugin_define", "JavaScript that adds the tool count_words", object{
		"sessionId": d.session, "plugin": object{"kind": "new", "idPrefix": "words"},
		"name": "Words", "purpose": "Count words", "code": object{"host": wordCounter},
	})
	d.expectOf(defined, defined.OK)
	r := d.call("dsh_plugin_run", defined.PluginID+" "+defined.PackageID,
		object{"sessionId": d.session, "pluginId": defined.PluginID, "packageId": defined.PackageID, "mode": "run"})
	d.expectOf(r, r.OK && r.Status == "running")
	d.show("%s", r.Status)

	const text = "to be or not to be"
	r = d.send("Count the words: "+text, dshtest.Step{Tool: "count_words", Args: object{"text": text}}, dshtest.Say("Counted."))
	d.expectOf(r, r.OK)
	r = d.call("dsh_read_history", "that turn, with its tool calls", object{"session_id": d.session, "turn": r.Turn, "detail": "tools"})
	counted := regexp.MustCompile(`\d+ words`).FindString(r.Text)
	d.expectOf(r, r.OK && counted == "6 words")
	d.show("the model called count_words, and the plugin answered %q", counted)

	r = d.call("dsh_plugin_undefine", defined.PluginID, object{"sessionId": d.session, "pluginId": defined.PluginID})
	d.expectOf(r, r.OK && r.WasRunning)
	r = d.call("dsh_plugins_list", "", object{"sessionId": d.session})
	d.expectOf(r, r.OK && len(r.Plugins) == 0)
	d.show("%d plugins", len(r.Plugins))
}
