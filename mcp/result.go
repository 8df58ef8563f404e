package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"dshbridge/jsonrpc/rawjson"
)

// A Result is what a tool returns.
type Result struct {
	IsError bool

	object  json.RawMessage
	content []Content
	err     error // why the object could not be encoded
}

// Object returns the result that holds v as compact JSON, both as text and as structured content.
func Object(v any, isError bool) Result {
	object, err := rawjson.Marshal(v)
	if err != nil {
		err = fmt.Errorf("the result cannot be written as JSON: %w", err)
		return Result{IsError: true, content: []Content{Text(err.Error())}, err: err}
	}
	return Result{IsError: isError, object: validUTF8(object)}
}

// Blocks returns the result that holds this content.
func Blocks(content ...Content) Result { return Result{content: content} }

// Text returns the text of the result.
func (r Result) Text() string {
	if r.object != nil {
		return string(r.object)
	}
	var text strings.Builder
	for _, block := range r.content {
		text.WriteString(block.Text)
	}
	return text.String()
}

func (r Result) encode(textOnly bool) json.RawMessage {
	var out rawjson.Object
	if r.object == nil {
		out = out.With("content", append([]Content{}, r.content...))
	} else {
		const envelope = 512
		escapes := bytes.Count(r.object, []byte(`"`)) + bytes.Count(r.object, []byte(`\`))
		out = make(rawjson.Object, 0, 2*len(r.object)+escapes+envelope)
		out = append(out, `{"content":[{"type":"text","text":"`...)
		for _, c := range r.object { // compact JSON holds nothing else that needs an escape
			if c == '"' || c == '\\' {
				out = append(out, '\\')
			}
			out = append(out, c)
		}
		out = append(out, `"}]}`...)
		if !textOnly && rawjson.IsObject(r.object) {
			out = out.WithRaw("structuredContent", r.object)
		}
	}
	if r.IsError {
		out = out.With("isError", true)
	}
	return out.JSON()
}

// Content is one block of a result or a prompt.
type Content struct {
	Type     string    `json:"type"` // text, image, audio or resource
	Text     string    `json:"text,omitempty"`
	Data     []byte    `json:"data,omitempty"`
	MIMEType string    `json:"mimeType,omitempty"`
	Resource *Contents `json:"resource,omitempty"`
}

// Text returns a block of text.
func Text(text string) Content { return Content{Type: "text", Text: text} }

// MarshalJSON writes the text of a text block even when it is empty.
func (c Content) MarshalJSON() ([]byte, error) {
	if c.Type == "text" {
		return rawjson.Object{}.With("type", c.Type).With("text", c.Text), nil
	}
	type plain Content
	return rawjson.Marshal(plain(c))
}

// Contents are what a resource holds: Blob if that is not nil, else Text.
type Contents struct {
	URI, MIMEType string
	Text          string
	Blob          []byte
}

// MarshalJSON implements json.Marshaler.
func (c Contents) MarshalJSON() ([]byte, error) {
	out := rawjson.Object{}.With("uri", c.URI)
	if c.MIMEType != "" {
		out = out.With("mimeType", c.MIMEType)
	}
	if c.Blob != nil {
		return out.With("blob", c.Blob), nil
	}
	return out.With("text", c.Text), nil
}

// validUTF8 repairs what a json.RawMessage passed through, which encoding/json does not check.
func validUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// A Message is one turn of a conversation with a model.
type Message struct {
	Role    string  `json:"role"` // user or assistant
	Content Content `json:"content"`
}
