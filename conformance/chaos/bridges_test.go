package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
	"dshbridge/mcp"
	"dshbridge/tools"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	application "dshbridge/tools/task"
)

type bridge interface {
	call(ctx context.Context, tool string, args arguments, reply *result) error
}

var errKilled = errors.New("the bridge was killed")

// A process is the built binary. It is started again at once when it has been killed.
type process struct {
	run *run

	mu      sync.Mutex
	current *dshtest.Bridge
}

func startProcess(r *run) *process {
	p := &process{run: r}
	if err := p.start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { p.now().Close() })
	return p
}

func (r *run) env() []string {
	return append(dshtest.HomeEnv(r.stateDir),
		"DSH_BASE_URL="+r.relay.URL, "DSH_HOME="+r.host.home, "DSH_MCP_HOME="+r.stateDir, "PATH="+os.Getenv("PATH"))
}

func (p *process) start() error {
	r := p.run
	started, err := dshtest.StartBridge(r.t.Context(), dshtest.BridgeOptions{
		Command: []string{r.binary, "stdio"},
		Env:     r.env(),
		Sampling: func(params json.RawMessage) any {
			return map[string]any{"role": "assistant", "model": "chaos", "content": map[string]string{"type": "text", "text": r.sample(string(params))}}
		},
	})
	if err == nil {
		p.current = started
	}
	return err
}

func (p *process) now() *dshtest.Bridge {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *process) kill() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current.Kill()
	return p.start()
}

func (p *process) call(ctx context.Context, tool string, args arguments, reply *result) error {
	called := p.now()
	err := called.Call(ctx, tool, args, reply)
	if err != nil && called != p.now() {
		return errKilled
	}
	return err
}

// An inProcess is the parts of the binary, put together as its main package does.
type inProcess struct {
	run    *run
	server *mcp.Server
}

func (r *run) servicesAt(address store.Address) (supervise.Services, error) {
	connector, err := connect.New(connect.Options{
		BaseURL: address.URL, StateDir: r.stateDir, DSHHome: address.Home, Timeout: address.Timeout, Log: zerolog.Nop(),
	})
	if err != nil {
		return supervise.Services{}, err
	}
	companions := companion.New(address.Home, address.Timeout)
	client := dsh.NewClient(dsh.Options{
		Dial: connector.Dial, URL: connector.URL, Timeout: address.Timeout,
		LockDir: filepath.Join(r.stateDir, "locks"), Companion: connector.Companion(companions),
	})
	return supervise.Services{Store: &store.Store{Dir: r.stateDir}, DSH: client, Companion: companions, Log: zerolog.Nop()}, nil
}

func startInProcess(r *run) inProcess {
	address := store.Address{URL: r.relay.URL, Home: r.host.home, Timeout: time.Minute}
	services, err := r.servicesAt(address)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(services.DSH.Close)
	address.URL, _, _ = strings.Cut(address.URL, "/?") // A record holds no token.
	tasks := &application.Manager{
		Services: services,
		Launcher: supervise.Launcher{Store: services.Store, Start: r.startSupervisor},
		Sessions: &session.Manager{DSH: services.DSH, MaxPermission: session.WorkspaceWrite},
		Bridge:   store.Bridge{Address: address, KeepDays: 7},
	}
	return inProcess{r, tools.NewServer(tools.Options{Tasks: tasks, Toolsets: []string{"sessions", "delegation"}, MaxResult: 20000, Approvals: "auto"})}
}

func (b inProcess) call(ctx context.Context, tool string, args arguments, reply *result) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	returned, err := b.server.Call(ctx, samplingClient{b.run}, tool, encoded)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(returned.Text()), reply)
}

type samplingClient struct{ run *run }

func (samplingClient) Progress(string) {}
func (samplingClient) CanSample() bool { return true }
func (samplingClient) CanElicit() bool { return false }

func (c samplingClient) Sample(_ context.Context, _, question string) (string, error) {
	return c.run.sample(question), nil
}

func (samplingClient) Elicit(context.Context, mcp.Form) (mcp.Answers, error) {
	return nil, errors.ErrUnsupported
}
