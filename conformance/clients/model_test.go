package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A call is one that the client's model makes of a bridge's tool.
type call struct {
	tool string
	args map[string]any
}

// codexScript is the tool with which Codex's model runs JavaScript in code mode.
const codexScript = "exec"

// A plan picks the model's next call from the results so far, or nil to stop.
type plan func(results []string) *call

// A model speaks enough of Anthropic's Messages API, OpenAI's Responses and Chat Completions APIs
// and Google's Gemini API to follow a plan. As the client's proxy it also refuses all other traffic.
type model struct {
	url string

	mu      sync.Mutex
	plan    plan
	results []string
	request string
}

func startModel(t *testing.T) *model {
	m := &model{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", m.serve(writeMessage))
	routes.HandleFunc("POST /v1/responses", m.serve(writeResponse))
	routes.HandleFunc("POST /v1/chat/completions", m.serve(writeCompletion))
	routes.HandleFunc("POST /v1beta/models/", m.serve(writeCandidate))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// follow has the model play a plan during run, and returns the results that it was given.
func (m *model) follow(p plan, run func()) []string {
	m.mu.Lock()
	m.plan, m.results = p, nil
	m.mu.Unlock()
	run()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.results
}

func (m *model) lastRequest() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.request
}

// A part is a piece of a conversation in any of the APIs.
type part struct {
	Type, Role, Text       string
	Content, Output, Parts content
	FunctionResponse       *struct {
		Response struct{ Output, Error string }
	}
}

// content is a list of parts, or a string that stands for one text part.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) text() string {
	var all strings.Builder
	for _, p := range c {
		all.WriteString(p.Text)
	}
	return all.String()
}

func (c content) toolResults() (results []string) {
	for _, p := range c {
		switch {
		case p.FunctionResponse != nil:
			results = append(results, p.FunctionResponse.Response.Output+p.FunctionResponse.Response.Error)
		case p.Type == "tool_result", p.Role == "tool":
			results = append(results, p.Content.text())
		case p.Type == "function_call_output", p.Type == "custom_tool_call_output":
			results = append(results, p.Output.text())
		default:
			results = append(results, append(p.Content, p.Parts...).toolResults()...)
		}
	}
	return results
}

func (m *model) serve(write func(w io.Writer, id string, next *call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Tools                     []json.RawMessage
			Messages, Input, Contents content
		}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		var next *call
		if len(request.Tools) > 0 { // Without tools the client only wants a title.
			m.request, m.results = string(body), slices.Concat(request.Messages, request.Input, request.Contents).toolResults()
			if next = m.plan(m.results); next != nil {
				// Each client puts the server's name before a tool's in its own way.
				if name := regexp.MustCompile(`"name":\s*"(\w*` + next.tool + `)"`).FindSubmatch(body); name != nil {
					next.tool = string(name[1])
				}
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		write(w, fmt.Sprint("step", len(m.results)), next)
	}
}

func event(w io.Writer, name, fields string, values ...any) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q,%s}\n\n", name, fmt.Sprintf(fields, values...))
}

// arguments is the JSON string that holds the JSON of the arguments.
func (c *call) arguments() []byte {
	object, _ := json.Marshal(c.args)
	quoted, _ := json.Marshal(string(object))
	return quoted
}

func writeMessage(w io.Writer, id string, next *call) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Finished."}`, "end_turn"
	if next != nil {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, next.tool)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, next.arguments()), "tool_use"
	}
	event(w, "message_start", `"message":{"type":"message","id":%q,"role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":9,"output_tokens":0}}`, id)
	event(w, "content_block_start", `"index":0,"content_block":%s`, block)
	event(w, "content_block_delta", `"index":0,"delta":%s`, delta)
	event(w, "content_block_stop", `"index":0`)
	event(w, "message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":9}`, stop)
	event(w, "message_stop", `"id":%q`, id)
}

func writeResponse(w io.Writer, id string, next *call) {
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Finished."}]}`
	if next != nil {
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"namespace":"mcp__dsh","name":%q,"arguments":%s}`, id, next.tool, next.arguments())
	}
	if next != nil && next.tool == codexScript {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%q}`, id, next.tool, next.args["code"])
	}
	event(w, "response.created", `"response":{"id":%q}`, id)
	event(w, "response.output_item.done", `"item":%s`, item)
	event(w, "response.completed", `"response":{"id":%q}`, id)
}

func writeCompletion(w io.Writer, id string, next *call) {
	delta := `{"role":"assistant","content":"Finished."}`
	stop := "stop"
	if next != nil {
		delta = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`, id, next.tool, next.arguments())
		stop = "tool_calls"
	}
	fmt.Fprintf(w, `data: {"id":%q,"object":"chat.completion.chunk","model":"scripted","choices":[{"index":0,"delta":%s,"finish_reason":%q}]}`, id, delta, stop)
	fmt.Fprint(w, "\n\ndata: [DONE]\n\n")
}

func writeCandidate(w io.Writer, _ string, next *call) {
	part := `{"text":"Finished."}`
	if next != nil {
		args, _ := json.Marshal(next.args)
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, next.tool, args)
	}
	fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
}
