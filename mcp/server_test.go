package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"dshbridge/jsonrpc"
	"dshbridge/jsonrpc/rawjson"
)

func TestCallShapesEveryFailure(t *testing.T) {
	s := NewServer(Options{Name: "bridge", Failure: func(err error) Result {
		_, argument := errors.AsType[*ArgumentError](err)
		return Object(fmt.Sprint(argument, " ", err), true)
	}})
	type arguments struct {
		Do string `json:"do"`
	}
	AddTool(s, Tool{Name: "t"}, func(ctx context.Context, caller Caller, args arguments) (Result, error) {
		switch args.Do {
		case "panic":
			panic("a secret")
		case "nan":
			return Object(math.NaN(), false), nil
		}
		return Object(askOnce(ctx, caller), false), errors.New(args.Do)
	})
	for args, want := range map[string]string{
		``:                `"true argument \"do\" is required`,
		`{do:1}`:          `"true the arguments are not JSON`,
		`{"do":"<fail>"}`: `"false <fail>"`,
		`{"do":"panic"}`:  `"false internal error in t: this is a bug in bridge, and its log has the details"`,
		`{"do":"nan"}`:    `"false the result cannot be written as JSON`,
	} {
		if result, err := s.Call(t.Context(), nil, "t", []byte(args)); err != nil || !result.IsError || !strings.HasPrefix(result.Text(), want) {
			t.Errorf("%s: got %s, %v; want %s", args, result.Text(), err, want)
		}
	}
	if _, err := s.Call(t.Context(), nil, "u", nil); err == nil || err.Error() != `unknown tool "u"; the tools are t` {
		t.Errorf("got %v", err)
	}
}

func FuzzBothFormsOfAResultAgree(f *testing.F) {
	f.Add("<a>\"\\\n\x00\u2028\xff", []byte("{ \"k\" :\n\"\xfe\" }"))
	f.Fuzz(func(t *testing.T, text string, raw []byte) {
		if !json.Valid(raw) {
			return
		}
		result := Object(map[string]any{"text": text, "raw": json.RawMessage(raw)}, false)
		var got struct {
			Content           []struct{ Text string }
			StructuredContent json.RawMessage
		}
		encoded := result.encode(false)
		if err := json.Unmarshal(encoded, &got); err != nil || !utf8.Valid(encoded) || strings.Contains(string(encoded), "\n") {
			t.Fatalf("%s: %v", encoded, err)
		}
		if got.Content[0].Text != result.Text() || string(got.StructuredContent) != result.Text() {
			t.Fatalf("%s is not twice %s", encoded, result.Text())
		}
	})
}

func TestOnlyWhatIsRegisteredIsOffered(t *testing.T) {
	c := connect(t, askOnce)
	if got := rawjson.Get(c.request("initialize", "").Result, "capabilities"); string(got) != `{"tools":{}}` {
		t.Errorf("got %s", got)
	}
	for _, method := range []string{"prompts/list", "resources/list", "completion/complete", "logging/setLevel"} {
		if got := textOf(c.request(method, "")); !strings.Contains(got, "-32601") {
			t.Errorf("%s: %s", method, got)
		}
	}
}

func TestProgressNeverWaitsForTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept := make(chan Caller)
		c := connect(t, func(_ context.Context, caller Caller) any {
			for range 1000 {
				caller.Progress("working")
			}
			kept <- caller
			return "done"
		})
		c.request("tools/call", `"name":"t","_meta":{"progressToken":0}`)
		caller, last, count := <-kept, 0, 0
		for m := <-c.messages; m.Method != ""; m = <-c.messages {
			var params struct{ Progress int }
			if err := json.Unmarshal(m.Params, &params); err != nil || params.Progress <= last {
				t.Fatalf("%s follows %d", m.Params, last)
			}
			last, count = params.Progress, count+1
		}
		if last != 1000 || count > maxQueuedProgress+1 {
			t.Errorf("%d reports, up to %d", count, last)
		}
		caller.Progress("late")
		select {
		case m := <-c.messages:
			t.Errorf("%s follows the reply", m.Params)
		case <-time.After(time.Minute):
		}
	})
}

func TestAskThatRunsOutIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, func(ctx context.Context, caller Caller) any { return askWithin(ctx, caller, time.Second) })
		c.request("initialize", `"capabilities":{"elicitation":{}}`)
		c.request("tools/call", `"name":"t"`)
		ask, withdrawal, reply := <-c.messages, <-c.messages, <-c.messages
		if withdrawal.Method != "notifications/cancelled" || string(rawjson.Get(withdrawal.Params, "requestId")) != string(ask.ID) {
			t.Errorf("%s follows %s", textOf(withdrawal), textOf(ask))
		}
		if textOf(reply) != "context deadline exceeded" {
			t.Errorf("got %s", textOf(reply))
		}
	})
}

func TestCallsInFlightAreBounded(t *testing.T) {
	c := connect(t, func(ctx context.Context, _ Caller) any { <-ctx.Done(); return nil })
	for i := range maxCalls {
		if refusal := c.request("tools/call", `"name":"t"`); refusal != nil {
			t.Fatalf("call %d: %s", i, textOf(refusal))
		}
	}
	if got := textOf(c.request("tools/call", `"name":"t"`)); !strings.Contains(got, "too many calls at once (the limit is 10000)") {
		t.Errorf("past the limit: %s", got)
	}
	if pong := c.request("ping", ""); pong.Error != nil {
		t.Error(pong.Error)
	}
}

func TestFormTakesOnlyWhatFits(t *testing.T) {
	form := Form{Fields: []Field{{Name: "one", Choices: []string{"a", "b"}}, {Name: "many", Choices: []string{"a", "b"}, Many: true}, {Name: "text"}}}
	for content, want := range map[string]string{
		`{"one":"a","many":["b","a","b"],"text":" x ","extra":1}`: "map[many:[b a] one:[a] text:[ x ]]",
		`{"one":null,"many":"a","text":""}`:                       "map[many:[a]]",
		`{"one":"A"}`:                                             "",
		`{"one":["a"]}`:                                           "",
		`{"many":["a","c"]}`:                                      "",
		`{"text":true}`:                                           "",
		`"a"`:                                                     "",
	} {
		answers, err := form.read([]byte(`{"action":"accept","content":`+content+`}`), true)
		if errors.Is(err, ErrDeclined) != (want == "") || err == nil && fmt.Sprint(answers) != want {
			t.Errorf("%s: got %v, %v; want %q", content, answers, err, want)
		}
	}
}

func TestToolCallsAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, func(context.Context, Caller) any { return "ran" })
		call := func(method string) string {
			c.request(method, `"name":"t"`)
			return textOf(<-c.messages)
		}
		for _, allowed := range []int{callBurst, callsPerSecond} {
			for i := range allowed {
				if got := call("tools/call"); got != "ran" {
					t.Fatalf("call %d: %s", i, got)
				}
			}
			if got := call("tools/call"); !strings.Contains(got, "the limit is 1000 a second, after a burst of 20000") {
				t.Errorf("past the limit: %s", got)
			}
			if got := call("tools/list"); !strings.Contains(got, `"tools"`) {
				t.Errorf("another method: %s", got)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestEveryListRefusesACursor(t *testing.T) {
	c := connect(t, askOnce)
	s := c.conn.endpoint.server
	AddPrompt(s, Prompt{Name: "p"}, func(context.Context, Caller, struct{}) ([]Message, error) { return nil, nil })
	s.ListResources(func(context.Context) ([]Resource, error) { return nil, nil })
	for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
		for cursor, refused := range map[string]bool{`"next"`: true, `0`: true, `{}`: true, `null`: false, `""`: false} {
			for _, meta := range []string{"", "," + metaWith("")} {
				c.request(method, `"cursor":`+cursor+meta)
				if got := textOf(<-c.messages); strings.Contains(got, "-32602") != refused {
					t.Errorf("%s with the cursor %s%s: %s", method, cursor, meta, got)
				}
			}
		}
	}
}

func TestLegacyResourcesAreNotListedToAStatelessClient(t *testing.T) {
	c := connect(t, askOnce)
	c.conn.endpoint.server.ListLegacyResources(func(context.Context) ([]Resource, error) { return []Resource{{URI: "made:earlier"}}, nil })
	for params, listed := range map[string]bool{"": true, metaWith(""): false} {
		c.request("resources/list", params)
		if got := textOf(<-c.messages); strings.Contains(got, "made:earlier") != listed {
			t.Errorf("with %q: %s", params, got)
		}
	}
}

func TestParamHeadersHoldWhatTheToolWillGet(t *testing.T) {
	type arguments struct {
		Region string `json:"home_region,omitempty" header:"Region"`
	}
	c := connect(t, askOnce)
	AddTool(c.conn.endpoint.server, Tool{Name: "routed"}, func(context.Context, Caller, arguments) (Result, error) { return Result{}, nil })
	for params, want := range map[string]string{
		`{"name":"routed","arguments":{"homeRegion":7}}`: "map[Region:7]",
		`{"name":"routed"}`:                           "map[Region:]",
		`{"name":"routed","arguments":{"unknown":1}}`: "map[]",
		`{"name":"t"}`:                                "map[]",
	} {
		if got := fmt.Sprint(c.conn.endpoint.ParamHeaders(&jsonrpc.Message{Method: "tools/call", Params: []byte(params)})); got != want {
			t.Errorf("%s: got %s; want %s", params, got, want)
		}
	}
}
