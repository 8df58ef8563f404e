package released

import (
	"bytes"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

// A workshop is a user with many tasks on a real DSH. What a release stores of a task refers to the
// turns in DSH's log, so the record holds those logs too.
type workshop struct {
	user
	inventory
	dsh    *dshtest.Host
	bridge rig.Client
}

// An inventory is what the release said of the things that it stored. It is the archive's comment.
type inventory struct {
	Recorded time.Time
	Sessions map[string]*storedSession // by name
	Archived []string                  // the sessions that DSH had filed away
	MCPTasks map[string]string         // their ids, by the name of the session
}

type storedSession struct {
	ID, Folder string
	CostUSD    float64
}

const (
	logsFolder = "dsh-logs"
	limited    = "limited" // a session that is no task, and had a limit

	// inputPrice is in prices.json, in dollars for a million tokens. The other prices there are 0.
	inputPrice = 2.0
)

// newWorkshop has prepare fill the home while DSH is stopped, and installs the companion.
func newWorkshop(t *testing.T, prepare func(*workshop)) *workshop {
	host := dshtest.V02.New(t)
	host.Stop()
	w := &workshop{dsh: host, user: user{T: t, home: host.Folder()}}
	prepare(w)
	w.env = host.BridgeEnv(w.stateEnv())
	w.run("install")
	rig.Must(t, host.Restart(t.Context()))
	w.env = host.BridgeEnv(w.stateEnv()) // with the new launch URL
	w.bridge = w.connect()
	return w
}

func (w *workshop) stateEnv() string { return "DSH_MCP_HOME=" + w.path("state") }

func (w *workshop) connect(flags ...string) rig.Client {
	return rig.ConnectTo(w.T, w.dsh, dshtest.BridgeOptions{Args: flags, Env: []string{w.stateEnv()}})
}

// in is the same workshop for a subtest.
func (w workshop) in(t *testing.T) *workshop {
	w.T = t
	w.bridge.T = t
	return &w
}

func (w *workshop) projectOf(name string) string { return w.path("projects/" + name) }

func (w *workshop) named(name string) task {
	stored := w.Sessions[name]
	return task{w, rig.Session{Client: w.bridge, ID: stored.ID, Dir: stored.Folder}, name, w.projectOf(name)}
}

func (w *workshop) beginning(stored storedTask) rig.Args {
	return rig.Merge(stored.delegate, rig.Args{"workspace_path": w.projectOf(stored.name), "prompt_id": promptID})
}

func (w *workshop) placeholders() placeholders {
	p := placeholders{{"{{home}}", w.home}}
	for _, stored := range storedTasks {
		p = append(p, [2]string{"{{hash of the prompt id of " + stored.name + "}}", hash(w.projectOf(stored.name) + "\x00" + promptID)[:32]})
	}
	return p
}

// restoreWorkshop gives this build what a release stored, as if the release had just ended.
func restoreWorkshop(t *testing.T, recorded []byte) *workshop {
	w := newWorkshop(t, func(w *workshop) {
		archive := txtar.Parse(recorded)
		w.decode([]byte(w.placeholders().fill(string(archive.Comment))), &w.inventory)
		age := time.Since(w.Recorded).Truncate(time.Second)
		for i, file := range archive.Files {
			isStart := strings.Contains(file.Name, "/start.json") // Its time is hashed into a passed check.
			if strings.Contains(file.Name, ".json") && !isStart {
				archive.Files[i].Data = postdate(file.Data, age)
			}
		}
		w.unpack(archive.Files, w.placeholders())
		logs, err := os.ReadDir(w.path(logsFolder))
		rig.Must(t, err)
		for _, log := range logs {
			rig.Must(t, w.dsh.StoreLog([]byte(w.read(w.path(logsFolder), log.Name()))))
		}
	})
	for _, session := range w.Archived {
		rig.Must(t, w.dsh.RPC(t.Context(), "workspace.archiveSession", rig.Args{"sessionId": session}, nil))
	}
	return w
}

// storedTime matches RFC 3339, or epoch milliseconds, which in a turn's key have three more digits.
var storedTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|\b1\d{12}(\d{3})?\b`)

// postdate moves each time in a text on, so that nothing expires as the record grows old.
func postdate(text []byte, by time.Duration) []byte {
	return storedTime.ReplaceAllFunc(text, func(found []byte) []byte {
		if at, err := time.Parse(time.RFC3339, string(found)); err == nil {
			if at.IsZero() {
				return found
			}
			return at.Add(by).AppendFormat(nil, time.RFC3339Nano)
		}
		const digits = 13
		milliseconds, _ := strconv.ParseInt(string(found[:digits]), 10, 64) // The pattern admits only digits.
		return append(strconv.AppendInt(nil, milliseconds+by.Milliseconds(), 10), found[digits:]...)
	})
}

func TestPostdateMovesEachKindOfTime(t *testing.T) {
	got := postdate([]byte(`{"at":"2026-12-31T23:59:59.5Z","never":"0001-01-01T00:00:00Z","1798546350835001":1798546350835,"n":8652}`), time.Second)
	want := `{"at":"2027-01-01T00:00:00.5Z","never":"0001-01-01T00:00:00Z","1798546351835001":1798546351835,"n":8652}`
	if !bytes.Equal(got, []byte(want)) {
		t.Errorf("got %s", got)
	}
}

func eachWorkshop(t *testing.T, check func(t *testing.T, recorded []byte)) {
	dshtest.V02.Require(t)
	eachRelease(t, "tasks.txtar", nil, check)
}

func TestStoredTasksAreListed(t *testing.T) {
	eachWorkshop(t, func(t *testing.T, recorded []byte) {
		w := restoreWorkshop(t, recorded)
		var list struct {
			Tasks []struct {
				row
				SessionID, Source string
				CostUSD           float64
			}
		}
		w.decode([]byte(w.bridge.Call("dsh_tasks", rig.Args{"all": true}).Succeeds().Raw), &list)
		want := map[string]row{"fork": {"open", "completed", "", 1}}
		for _, stored := range storedTasks {
			want[stored.name] = stored.listed
		}
		got := map[string]row{}
		for _, listed := range list.Tasks {
			name := w.nameOf(listed.SessionID)
			got[name] = listed.row
			if name != "fork" {
				rig.Same(t, "the folder of "+name, listed.Source, w.projectOf(name))
			}
			if name != unwatched {
				requireCost(t, name, listed.CostUSD, w.Sessions[name].CostUSD)
			}
		}
		rig.Same(t, "the tasks", got, want)
		rig.Same(t, "the prompts that ran", len(w.dsh.Model.Runs())+len(w.dsh.Model.Unscripted()), 0)
	})
}

func (w *workshop) nameOf(session string) string {
	for name, stored := range w.Sessions {
		if stored.ID == session {
			return name
		}
	}
	w.Fatalf("no stored task has the session %q", session)
	return ""
}

func requireCost(t *testing.T, what string, got, want float64) {
	t.Helper()
	const rounding = 5e-6
	if want == 0 || math.Abs(got-want) > rounding {
		t.Errorf("%s cost $%v, want $%v", what, got, want)
	}
}

// Here no list comes first, which might do for a task what its own calls forget.
func TestStoredTasksOpen(t *testing.T) {
	eachWorkshop(t, func(t *testing.T, recorded []byte) {
		w := restoreWorkshop(t, recorded)
		for _, stored := range storedTasks {
			t.Run(stored.name, func(t *testing.T) { stored.opens(w.in(t).named(stored.name)) })
		}
	})
}

func TestStoredPromptIDsJoinTheirTasks(t *testing.T) {
	eachWorkshop(t, func(t *testing.T, recorded []byte) {
		w := restoreWorkshop(t, recorded)
		for _, stored := range storedTasks {
			t.Run(stored.name, func(t *testing.T) {
				w := w.in(t)
				repeated := w.bridge.Call("dsh_delegate", w.beginning(stored))
				if stored.listed.State == "discarded" {
					repeated.Fails().Has("code", "closed")
					return
				}
				repeated.Is(stored.listed.Status).Has("sessionId", w.Sessions[stored.name].ID)
			})
		}
		rig.Same(t, "the prompts that ran", len(w.dsh.Model.Runs())+len(w.dsh.Model.Unscripted()), 0)
	})
}

func TestWhatIsStoredBesideTheTasksOpens(t *testing.T) {
	eachWorkshop(t, func(t *testing.T, recorded []byte) {
		w := restoreWorkshop(t, recorded)
		t.Run("MCP tasks", func(t *testing.T) {
			bridge := w.in(t).bridge
			bridge.AwaitTask(w.MCPTasks[limited], "completed").ToolResult(t).Is("over-limit")
			bridge.AwaitTask(w.MCPTasks[unwatched], "completed").ToolResult(t).Says(report.Text)
		})
		t.Run("a session's limit", func(t *testing.T) { w.in(t).named(limited).Wait().Is("over-limit") })
		t.Run("prices", func(t *testing.T) {
			r := w.in(t).bridge.Create().Play(report).Succeeds()
			cost, _ := r.At("costUsd").(float64)
			requireCost(t, "a new turn", cost, float64(r.Usage.InputTokens)*inputPrice/1e6)
		})
		t.Run("plugins", func(t *testing.T) {
			bridge := w.in(t).bridge
			session := rig.Args{"sessionId": w.Sessions[limited].ID}
			bridge.Call("dsh_plugins_list", session).Has("saved.0.name", pluginName)
			bridge.Call("dsh_plugin_restore", rig.Args{"name": pluginName}).Is("running").Has("sessionId", session["sessionId"])
			bridge.Call("dsh_plugin_call", session, rig.Args{"tool": "shout", "input": rig.Args{"text": "hey"}}).Has("text", "HEY")
		})
	})
}
