package released

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"dshbridge/conformance/internal/rig"
)

// A schema is as much of a JSON Schema as decides which arguments are taken.
type schema struct {
	Type       string            `json:"type,omitempty"`
	Enum       []string          `json:"enum,omitempty"`
	Minimum    *float64          `json:"minimum,omitempty"`
	Maximum    *float64          `json:"maximum,omitempty"`
	Required   []string          `json:"required,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
}

type tool struct {
	Toolsets  []string `json:"toolsets"`
	Arguments schema   `json:"arguments"`
}

// notOffered is an argument that does nothing, so the schemas leave it out. It is still taken.
const notOffered = "poll_interval_s"

func TestTheArgumentThatIsNotOfferedIsStillTaken(t *testing.T) {
	u := newUser(t).loggedIn()
	bridge := u.stdio()
	id := u.do(bridge, "dsh_delegate", rig.Args{"workspace_path": t.TempDir(), "prompt": "Hello", notOffered: 1}).SessionID
	u.do(bridge, "dsh_send_message", rig.Args{"session_id": id, "prompt": "Again", notOffered: 1})
	u.do(bridge, "dsh_wait_turn", rig.Args{"session_id": id, notOffered: 1})
}

func TestToolsAndArgumentsAreKept(t *testing.T) {
	current := map[string]tool{}
	for _, toolset := range []string{"all", "sessions", "delegation", "plugins"} {
		var listed struct {
			Tools []struct {
				Name        string
				InputSchema schema
			}
		}
		u := newUser(t)
		u.decode(u.stdio("--toolsets", toolset)("tools/list", rig.Args{}), &listed)
		for _, each := range listed.Tools {
			current[each.Name] = tool{append(current[each.Name].Toolsets, toolset), each.InputSchema}
		}
	}
	record := func() []byte {
		text, err := json.MarshalIndent(current, "", " ")
		rig.Must(t, err)
		return append(text, '\n')
	}
	eachRelease(t, "tools.json", record, func(t *testing.T, recorded []byte) {
		var released map[string]tool
		rig.Must(t, json.Unmarshal(recorded, &released))
		for _, name := range slices.Sorted(maps.Keys(released)) {
			if left := lacking(current[name].Toolsets, released[name].Toolsets); left != nil {
				t.Errorf("%s is gone from the toolsets %v", name, left)
			}
			delete(released[name].Arguments.Properties, notOffered)
			for _, message := range incompatibilities(name, released[name].Arguments, current[name].Arguments) {
				t.Error(message)
			}
		}
	})
}

// incompatibilities says how the current schema refuses what the old one took.
func incompatibilities(name string, old, current schema) (messages []string) {
	if current.Type != old.Type {
		return []string{fmt.Sprintf("%s is gone, or no longer of type %s", name, old.Type)}
	}
	if current.Enum != nil && (old.Enum == nil || lacking(current.Enum, old.Enum) != nil) {
		messages = append(messages, fmt.Sprintf("%s now takes only %v", name, current.Enum))
	}
	if current.Minimum != nil && (old.Minimum == nil || *current.Minimum > *old.Minimum) ||
		current.Maximum != nil && (old.Maximum == nil || *current.Maximum < *old.Maximum) {
		messages = append(messages, name+" has a narrower range")
	}
	if added := lacking(old.Required, current.Required); added != nil {
		messages = append(messages, fmt.Sprintf("%s now requires %v", name, added))
	}
	for _, key := range slices.Sorted(maps.Keys(old.Properties)) {
		messages = append(messages, incompatibilities(name+"."+key, old.Properties[key], current.Properties[key])...)
	}
	if old.Items != nil && current.Items != nil {
		messages = append(messages, incompatibilities(name+"[]", *old.Items, *current.Items)...)
	}
	return messages
}

// lacking lists the wanted names that are not among have.
func lacking(have, wanted []string) (names []string) {
	for _, name := range wanted {
		if !slices.Contains(have, name) {
			names = append(names, name)
		}
	}
	return names
}

func TestOnlyNarrowingASchemaIsABreak(t *testing.T) {
	const old = `{"type":"object","required":["a"],"properties":{"a":{"type":"array","items":{"type":"string","enum":["x","y"]}},"n":{"type":"number","maximum":5}}}`
	for edit, breaks := range map[string]bool{
		`{"required":[]}`:                        false,
		`{"properties":{"b":{"type":"string"}}}`: false,
		`{"properties":{"n":{"type":"number"}}}`: false,
		`{"properties":{"a":{"type":"array","items":{"type":"string","enum":["x","y","z"]}}}}`: false,
		`{"properties":{"a":{"type":"array","items":{"type":"string","enum":["x"]}}}}`:         true,
		`{"required":["a","n"]}`:                             true,
		`{"properties":{"n":{}}}`:                            true,
		`{"properties":{"n":{"type":"integer"}}}`:            true,
		`{"properties":{"n":{"type":"number","maximum":4}}}`: true,
		`{"properties":{"n":{"type":"number","minimum":0}}}`: true,
	} {
		var before, after schema
		rig.Must(t, json.Unmarshal([]byte(old), &before))
		rig.Must(t, json.Unmarshal([]byte(old), &after))
		rig.Must(t, json.Unmarshal([]byte(edit), &after))
		if got := incompatibilities("tool", before, after); (got != nil) != breaks {
			t.Errorf("%s gives %v", edit, got)
		}
	}
}
