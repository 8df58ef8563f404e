package companion

import (
	"context"
	"encoding/json"
	"time"
)

// commandWait is how long one call waits for a command. It is below the idle limit of a usual proxy.
const commandWait = 15 * time.Second

// A Shell says how DSH would run a session's commands.
type Shell struct {
	Dialect string // bash or pwsh
	Mode    string // read-only, workspace-write or danger-full-access
}

// A Command is a script for a session's shell. Within a session, DSH runs the command of a key once.
type Command struct {
	Key     string            `json:"key"`
	Script  string            `json:"script,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	LimitMs int64             `json:"limitMs,omitempty"` // 0 for none
}

// An Ending is how a command ended.
type Ending struct {
	ExitCode int    // -1 if it was ended from outside
	Output   string // the last 32 KB
	Denied   bool
	TimedOut bool
	Stopped  bool
}

// Shell describes the shell of a live session. It fails with CodeNoSandbox if that would ignore the session's permission.
func (c *Conn) Shell(ctx context.Context, session string) (Shell, error) {
	return call[Shell](ctx, c, "shell", args{SessionID: session}, operationLimit)
}

// StartCommand starts a command in a live session's folder and sandbox, unless its key is known.
// It waits a little, and gives nil if the command is still running.
func (c *Conn) StartCommand(ctx context.Context, session string, command Command) (*Ending, error) {
	return c.waitForCommand(ctx, "startCommand", session, command)
}

// AwaitCommand is StartCommand for a command that has started. It fails with CodeCommandLost if DSH does not know it.
func (c *Conn) AwaitCommand(ctx context.Context, session, key string) (*Ending, error) {
	return c.waitForCommand(ctx, "awaitCommand", session, Command{Key: key})
}

func (c *Conn) waitForCommand(ctx context.Context, op, session string, command Command) (*Ending, error) {
	wait := min(commandWait, c.timeout/2)
	return call[*Ending](ctx, c, op, args{SessionID: session, Command: &command, WaitMs: wait.Milliseconds()}, operationLimit)
}

// StopCommands ends a session's commands, and returns when they are gone.
func (c *Conn) StopCommands(ctx context.Context, session string) error {
	_, err := call[json.RawMessage](ctx, c, "stopCommands", args{SessionID: session}, operationLimit)
	return err
}

// SetVariables replaces the variables that agents' shell calls get in a live session's folder.
func (c *Conn) SetVariables(ctx context.Context, session string, env map[string]string) error {
	_, err := call[json.RawMessage](ctx, c, "setVariables", args{SessionID: session, Env: env}, operationLimit)
	return err
}
