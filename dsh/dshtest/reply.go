package dshtest

import (
	"cmp"
	"fmt"
	"io"
)

// A reply is a played Step, before it is put in the form of either API.
type reply struct {
	pieces []string
	calls  []toolCall
	finish string // as the chat API names it

	inputTokens  int // the cached ones included
	cachedTokens int
	outputTokens int
}

type toolCall struct {
	id        string
	name      string
	arguments string // JSON
}

func sendEvent(w io.Writer, data object) { fmt.Fprintf(w, "data: %s\n\n", marshal(data)) }

// streamChat writes the reply as /chat/completions does, which DSH 0.1 calls.
func (r reply) streamChat(w io.Writer) {
	sendDelta := func(delta object) { sendEvent(w, object{"choices": []object{{"delta": delta}}}) }
	for _, piece := range r.pieces {
		sendDelta(object{"content": piece})
	}
	for index, call := range r.calls {
		function := object{"name": call.name, "arguments": call.arguments}
		sendDelta(object{"tool_calls": []object{{"index": index, "id": call.id, "type": "function", "function": function}}})
	}
	sendEvent(w, object{
		"choices": []object{{"delta": object{}, "finish_reason": r.finish}},
		"usage":   object{"prompt_tokens": r.inputTokens, "prompt_cache_hit_tokens": r.cachedTokens, "completion_tokens": r.outputTokens},
	})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// stopReasons are the messages API's names for the chat API's finish reasons.
var stopReasons = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}

// streamMessages writes the reply as /messages does, which DSH 0.2 calls.
func (r reply) streamMessages(w io.Writer) {
	index := 0
	sendBlock := func(block object, deltas ...object) {
		sendEvent(w, object{"type": "content_block_start", "index": index, "content_block": block})
		for _, delta := range deltas {
			sendEvent(w, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		sendEvent(w, object{"type": "content_block_stop", "index": index})
		index++
	}

	usage := object{"input_tokens": r.inputTokens - r.cachedTokens, "cache_read_input_tokens": r.cachedTokens}
	sendEvent(w, object{"type": "message_start", "message": object{"usage": usage}})
	if len(r.pieces) > 0 {
		var deltas []object
		for _, piece := range r.pieces {
			deltas = append(deltas, object{"type": "text_delta", "text": piece})
		}
		sendBlock(object{"type": "text", "text": ""}, deltas...)
	}
	for _, call := range r.calls {
		sendBlock(
			object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": call.arguments},
		)
	}
	sendEvent(w, object{
		"type":  "message_delta",
		"delta": object{"stop_reason": cmp.Or(stopReasons[r.finish], r.finish)},
		"usage": object{"output_tokens": r.outputTokens},
	})
	sendEvent(w, object{"type": "message_stop"})
}
