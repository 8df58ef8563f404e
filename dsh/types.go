package dsh

import "encoding/json"

// Workspace is a folder that DSH knows.
type Workspace struct {
	ID   string `json:"workspaceId"`
	Path string `json:"path"`
}

// Workspaces holds DSH's own rows, which callers get unchanged.
type Workspaces struct {
	Items    []json.RawMessage `json:"items"`
	Archived []string          `json:"archivedSessionIds"`
}

// Session is a row of DSH's session list.
type Session struct {
	ID        string
	Cwd       string // where it began; see Projections.WorkingDirectory
	Preset    string
	Parent    string // set for a subagent alone, not for a fork
	UpdatedAt int64  // epoch milliseconds
	Live      bool
	Running   bool
	Side      bool // a side chat, which DSH's page leaves out of its list
	// Projections may be stale or missing for a session that is not live.
	Projections Projections
}

// Selection names a model.
type Selection struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"reasoningEffort,omitempty"`
}

// Catalog is the models that DSH offers.
type Catalog struct {
	Default Selection
	Models  []Model
}

// Model is one row of the catalog.
type Model struct {
	Provider string   `json:"provider"`
	ID       string   `json:"model"`
	Name     string   `json:"name"`
	Efforts  []string `json:"reasoningEfforts"`
}

// NewSession is a session that is to be made. DSH fills in what is empty.
type NewSession struct {
	ID     string
	In     Workspace // by its ID, else by its Path, else the folder that DSH started in
	Preset string
}

// Provider says where in DSH's settings a provider of models is set up.
type Provider struct {
	ID        string   `json:"provider"`
	Namespace string   `json:"settingsNs"`
	Path      []string `json:"settingsPath"`
}

// Traits are the ways in which releases behave differently under the same calls.
type Traits struct {
	// ConfinesMinimal says that the preset minimal keeps to a session's permission level. Before
	// DSH 0.2 it has an editor that writes wherever it is told.
	ConfinesMinimal bool
	// LosesEarlyEnd says that DSH logs no end for a turn that is cancelled before the model has begun to answer.
	LosesEarlyEnd bool
	// RewritesPatch says that DSH saves a choice of model by rewriting the user's patch file, which
	// loses its comments and replaces a link.
	RewritesPatch bool
}

// Diagnosis is what is amiss with a DSH.
type Diagnosis struct {
	Tried   int // calls
	Missing []Call
	// UnconfinedGit says that DSH runs git outside its sandbox, with settings that an agent can write.
	UnconfinedGit bool
}

// Call is something that the bridge asks of DSH.
type Call struct {
	Paths []string // each that it has had
	// Detail is what is lost without the call. It is empty for one that a task needs.
	Detail string
}

// Preset is a set of tools and instructions that a session can start with.
type Preset struct {
	ID          string `json:"id"`
	IsDefault   bool   `json:"isDefault"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
}

// Setting is one namespace of DSH's settings: the value in force, and the user's share of it.
type Setting struct {
	Namespace string          `json:"ns"`
	Value     json.RawMessage `json:"value"`
	User      json.RawMessage `json:"user"`
	Revision  int             `json:"revision"`
}

// Job is a command that runs in the background.
type Job struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

// Outcome is the decision on an approval.
type Outcome string

// The two outcomes that a client can give.
const (
	Allowed  Outcome = "allowed-once"
	Rejected Outcome = "rejected"
)

// Ask is an approval, or a set of questions, that DSH holds open for its clients.
type Ask struct {
	ID      string // what a reply is addressed to
	Session string

	Questions []Question // none for an approval

	ApprovalID string // empty if the wire does not tell; the log does
	ToolName   string
	CallID     string
	Reason     string
	// Unlogged marks an approval that has no events in the log, because DSH put it as a question.
	Unlogged bool
}

// Question is DSH's own, as it is shown to callers.
type Question struct {
	ID          string          `json:"id"`
	Question    string          `json:"question"`
	Header      string          `json:"header,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	Options     []Option        `json:"options,omitempty"`
	MultiSelect bool            `json:"multiSelect,omitempty"`
	Intent      json.RawMessage `json:"intent,omitempty"`
}

// Option is one choice of a question.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Answer answers one question. DSH refuses a Selected that is nil.
type Answer struct {
	ID       string   `json:"id"`
	Selected []string `json:"selected"`
	Custom   string   `json:"custom,omitempty"`
}
