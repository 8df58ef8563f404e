package dshtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultReply is what the model says when no step is left to play.
const DefaultReply = "Done."

const (
	bytesPerToken  = 4
	cachedRequests = 16
)

// A Model imitates DeepSeek's chat and messages APIs by playing the Script in a prompt. It
// reports as cached the longest prefix that a request shares with a recent one.
type Model struct {
	URL string

	server    *httptest.Server
	toolCalls atomic.Int64

	mu               sync.Mutex
	recent           []string
	runs, unscripted map[string]int
}

// startModel serves a Model on a free loopback port.
func startModel() *Model {
	m := &Model{runs: map[string]int{}, unscripted: map[string]int{}}
	m.server = httptest.NewServer(http.HandlerFunc(m.serve))
	m.URL = m.server.URL
	return m
}

// Close stops the model, also in the middle of a delay.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Runs counts, for the whole text of each scripted prompt, the requests for its
// first step. DSH retries some failed requests, so a step with a Status can count twice.
func (m *Model) Runs() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.runs)
}

// Unscripted is Runs for the user's messages that have no script, and so continue an earlier one.
func (m *Model) Unscripted() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.unscripted)
}

type chatRequest struct {
	Tools    json.RawMessage `json:"tools"`
	System   json.RawMessage `json:"system"` // only in the messages API
	Messages json.RawMessage `json:"messages"`
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	var request chatRequest
	step, err := m.read(r.Body, &request)
	if err != nil {
		step = Step{Status: http.StatusBadRequest, Text: "the scripted model cannot read the request: " + err.Error()}
	}
	select {
	case <-time.After(time.Duration(step.DelayMs) * time.Millisecond):
	case <-r.Context().Done():
		return
	}
	if step.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.Status)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, marshal(cmp.Or(step.Text, "scripted failure")))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	played := m.play(step, string(request.Tools)+string(request.System)+string(request.Messages))
	if strings.HasSuffix(r.URL.Path, "/messages") {
		played.streamMessages(w)
	} else {
		played.streamChat(w)
	}
}

// read decodes a request and picks the step that answers it.
func (m *Model) read(body io.Reader, request *chatRequest) (Step, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return Step{}, err
	}
	if err := json.Unmarshal(data, request); err != nil {
		return Step{}, err
	}
	if len(request.Tools) <= len("null") {
		return Say("Scripted session"), nil // DSH asks for titles without offering tools.
	}
	messages, err := splitMessages(request.Messages)
	if err != nil {
		return Step{}, err
	}
	played := 0
	for _, message := range slices.Backward(messages) {
		if message.role == "assistant" {
			played++
		} else if prompt := message.text; message.role == "user" && strings.Contains(prompt, scriptMark) {
			step, err := m.step(prompt, played)
			if step.Run != "" {
				step = step.Given(promptsIn(messages))
			}
			return step, err
		} else if message.role == "user" && played == 0 {
			m.mu.Lock()
			m.unscripted[prompt]++
			m.mu.Unlock()
		}
	}
	return Say(DefaultReply), nil
}

func (m *Model) step(prompt string, index int) (Step, error) {
	if index == 0 {
		m.mu.Lock()
		m.runs[prompt]++
		m.mu.Unlock()
	}
	_, script, _ := strings.Cut(prompt, scriptMark)
	var steps []Step
	if err := json.NewDecoder(strings.NewReader(script)).Decode(&steps); err != nil {
		return Step{}, err
	}
	if index >= len(steps) {
		return Say(DefaultReply), nil
	}
	return steps[index], nil
}

func promptsIn(messages []chatMessage) (prompts string) {
	for _, message := range messages {
		if message.role == "user" {
			prompts += message.text + "\n"
		}
	}
	return prompts
}

type chatMessage struct {
	role string
	text string
}

// splitMessages gives each text block of a user's message as a message of its own. The messages API
// has one user message between two replies, so DSH joins prompts, notes and tool results into it.
func splitMessages(encoded json.RawMessage) ([]chatMessage, error) {
	var sent []struct {
		Role    string
		Content json.RawMessage // a string, or a list of blocks
	}
	if err := json.Unmarshal(encoded, &sent); err != nil {
		return nil, err
	}
	var messages []chatMessage
	for _, message := range sent {
		var text string
		if message.Role != "user" || json.Unmarshal(message.Content, &text) == nil {
			messages = append(messages, chatMessage{message.Role, text})
			continue
		}
		var blocks []struct{ Type, Text string }
		if err := json.Unmarshal(message.Content, &blocks); err != nil {
			return nil, err
		}
		for _, block := range blocks {
			if block.Type == "text" {
				messages = append(messages, chatMessage{message.Role, block.Text})
			}
		}
	}
	return messages, nil
}

// play makes the reply for a step, given the whole input as one text.
func (m *Model) play(step Step, input string) reply {
	text := []rune(strings.Repeat(step.Text, max(step.Repeat, 1)))
	r := reply{
		inputTokens:  len(input) / bytesPerToken,
		cachedTokens: m.cache(input) / bytesPerToken,
		outputTokens: len(text)/bytesPerToken + 1,
	}
	chunks := max(step.Chunks, 1)
	for piece := range slices.Chunk(text, max((len(text)+chunks-1)/chunks, 1)) {
		r.pieces = append(r.pieces, string(piece))
	}
	finish := "stop"
	for call := &step; call != nil && call.Tool != ""; call = call.Then {
		finish = "tool_calls"
		arguments := "{}"
		if call.Args != nil {
			arguments = marshal(call.Args)
		}
		r.calls = append(r.calls, toolCall{fmt.Sprint("call_", m.toolCalls.Add(1)), call.Tool, arguments})
	}
	r.finish = cmp.Or(step.Finish, finish)
	return r
}

// cache remembers input, and returns how many of its first bytes were known.
func (m *Model) cache(input string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	hit := 0
	for _, earlier := range m.recent {
		if !strings.HasPrefix(earlier, input[:hit]) {
			continue
		}
		for hit < min(len(input), len(earlier)) && input[hit] == earlier[hit] {
			hit++
		}
	}
	if m.recent = append(m.recent, input); len(m.recent) > cachedRequests {
		m.recent = slices.Delete(m.recent, 0, 1)
	}
	return hit
}

// marshal encodes a value that is known to be fit for JSON.
func marshal(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
