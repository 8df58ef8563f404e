package board

import (
	"encoding/json"
	"net/http"
	"sync"

	"dshbridge/mcp"
)

// tools are those that a script can call at Path/tools/NAME. The page itself calls none.
var tools = []string{
	"dsh_tasks", "dsh_wait_turn", "dsh_get_changes", "dsh_read_history",
	"dsh_list_pending_approvals", "dsh_respond_approval", "dsh_answer_question",
	"dsh_send_message", "dsh_cancel_turn", "dsh_close_session", "dsh_undo_task",
}

// serveTools answers with a tool's own result, also if that is a failure.
func (p *Page) serveTools() {
	servers := map[bool]func() *mcp.Server{}
	for _, mayAllow := range []bool{false, true} {
		servers[mayAllow] = sync.OnceValue(func() *mcp.Server { return p.options.Tools(mayAllow) })
	}
	for _, name := range tools {
		route(p, "tools/"+name, func(r *http.Request, args json.RawMessage) (json.RawMessage, error) {
			result, err := servers[p.mayAllow(r)]().Call(r.Context(), nil, name, args)
			return json.RawMessage(result.Text()), err
		})
	}
}
