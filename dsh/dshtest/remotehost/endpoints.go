package remotehost

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// endpoint is zero for a name that this release lacks.
func (h *Host) endpoint(name string) endpoint {
	attachments := "agentId line submittedAttachments"
	if !h.since(V013) {
		attachments = "agentId images line"
	}
	all := map[string]endpoint{
		"$events":                       {stream: h.events},
		"$events/result":                {keys: "clientId eventId outcome", call: h.result},
		"workspace/follow":              {stream: h.followWorkspaces},
		"workspace/create":              {keys: "request", call: h.createWorkspace},
		"workspace/delete":              {keys: "request", call: h.deleteWorkspace},
		"workspace/archiveSession":      {keys: "request", call: h.on(stored, (*session).archive)},
		"workspace/unarchiveSession":    {keys: "request", call: h.on(stored, (*session).unarchive)},
		"session/list":                  {keys: "_request", call: h.list},
		"session/create":                {keys: "request", call: h.create},
		"session/control":               {stream: h.control},
		"session/follow":                {keys: "request", stream: h.follow},
		"session/page":                  {keys: "request", call: h.page},
		"session/events":                {keys: "request", call: h.page},
		"session/projections":           {keys: "request", call: h.projections},
		"session/prompt":                {keys: "request", call: h.on(loaded, (*session).prompt)},
		"session/cancel":                {keys: "request", call: h.on(stored, (*session).cancel)},
		"session/updateQueue":           {keys: "request", call: h.on(loaded, (*session).remove)},
		"session/fork":                  {keys: "request", call: h.on(stored, (*session).fork)},
		"session/rename":                {keys: "request", call: h.on(loaded, (*session).rename)},
		"session/selectModel":           {keys: "request", call: h.on(loaded, (*session).selectModel)},
		"session/modelCatalog":          {call: h.catalog},
		"models/catalog":                {call: h.catalog},
		"credentials/describe":          {keys: "refs", call: h.credentials},
		"llm/listConfigurableProviders": {call: providers},
		"settings/describe":             {call: h.settings},
		"settings/replace":              {keys: "expectedRevision ns section", call: h.replaceSetting},
		"agentPresets/list":             {call: presets},
		"commands/list":                 {keys: "agentId", call: h.on(loaded, (*session).commands)},
		"commands/execute":              {keys: attachments, call: h.on(loaded, (*session).execute)},
		"goals/get":                     {keys: "agentId", call: h.on(loaded, (*session).getGoal)},
		"schedule/list":                 {keys: "request", call: func(arguments) (any, *Fault) { return []object{}, nil }},
		"schedule/delete":               {keys: "request", call: func(arguments) (any, *Fault) { return object{}, nil }},
		"job/list":                      {keys: "request", stream: h.jobs},
		"userQuestions/answer":          {keys: "agentId answer callId", call: func(arguments) (any, *Fault) { return false, nil }},
		"job/kill":                      {keys: "request", call: h.on(stored, (*session).killJob)},
		"subagents/interruptByParent":   {keys: "childSessionId mode parentSessionId", call: h.interrupt},
		"subagents/interruptByUser":     {keys: "childSessionId", call: h.interrupt},
	}
	if slices.Contains(h.options.Lacks, name) {
		return endpoint{}
	}
	switch name {
	case "session/modelCatalog":
		if h.since(Newest) {
			return endpoint{}
		}
	case "models/catalog":
		if !h.since(Newest) {
			return endpoint{}
		}
	case "session/projections", "job/list", "job/kill", "workspace/unarchiveSession":
		if !h.since(V017) {
			return endpoint{}
		}
	case "userQuestions/answer", "schedule/list", "schedule/delete", "goals/get":
		if !h.since(V021) {
			return endpoint{}
		}
	case "subagents/interruptByParent":
		if h.since(V022) {
			return endpoint{}
		}
	case "session/events", "subagents/interruptByUser":
		if !h.since(V022) {
			return endpoint{}
		}
	case "session/page":
		if h.since(V023) {
			return endpoint{}
		}
	}
	return all[name]
}

// Whether a call leaves a session as it is, or makes it live.
const stored, loaded = false, true

func (h *Host) on(load bool, call func(*session, arguments) (any, *Fault)) func(arguments) (any, *Fault) {
	return func(args arguments) (any, *Fault) {
		s := h.session(cmp.Or(args.SessionID, args.AgentID))
		switch {
		case s == nil:
			return nil, notFound(cmp.Or(args.SessionID, args.AgentID))
		case s.mode != "":
			return nil, fail("session/agent-busy", "that is a subagent")
		case load:
			s.load()
		}
		return call(s, args)
	}
}

func (h *Host) baseline(kind string) object {
	return object{"type": kind, "value": object{"items": h.workspaces, "archivedSessionIds": h.archived}}
}

func (h *Host) followWorkspaces(_ arguments, s *stream) *Fault {
	s.topic = "workspaces"
	s.send(h.baseline("baseline"))
	return nil
}

func (h *Host) createWorkspace(args arguments) (any, *Fault) {
	i := slices.IndexFunc(h.workspaces, func(w object) bool { return w["path"] == args.Path })
	if i < 0 {
		i = len(h.workspaces)
		h.workspaces = append(h.workspaces, object{"workspaceId": "workspace-" + rand.Text(), "path": args.Path})
		h.publish("workspaces", object{"type": "upsert", "workspace": h.workspaces[i]})
	}
	return object{"workspace": h.workspaces[i]}, nil
}

func (h *Host) deleteWorkspace(args arguments) (any, *Fault) {
	i := slices.IndexFunc(h.workspaces, func(w object) bool { return w["workspaceId"] == args.WorkspaceID })
	if i < 0 {
		return nil, fail("workspace/not-found", "no such workspace")
	}
	h.workspaces = slices.Delete(h.workspaces, i, i+1)
	h.publish("workspaces", object{"type": "remove", "workspaceId": args.WorkspaceID})
	return object{"deleted": true}, nil
}

func (s *session) archive(args arguments) (any, *Fault) {
	if s.stop != nil && s.host.since(V017) {
		if !args.StopActivity {
			return nil, fail("workspace/session-active", "the session is at work")
		}
		s.stop()
	}
	return s.host.setArchived(append(s.host.archived, s.id)), nil
}

func (s *session) unarchive(arguments) (any, *Fault) {
	return s.host.setArchived(slices.DeleteFunc(s.host.archived, func(id string) bool { return id == s.id })), nil
}

func (h *Host) setArchived(ids []string) object {
	h.archived = ids
	if h.since(V021) {
		h.publish("workspaces", h.baseline("replace"))
	} else {
		h.publish("workspaces", object{"type": "archived", "archivedSessionIds": ids})
	}
	return object{"archivedSessionIds": ids}
}

var presetNames = []string{"standard", "ptc", "minimal"}

func presets(arguments) (any, *Fault) {
	var rows []object
	for i, name := range presetNames {
		rows = append(rows, object{"id": name, "isDefault": i == 0})
	}
	return object{"presets": rows}, nil
}

func (s *session) commands(arguments) (any, *Fault) { return []object{{"name": "permission"}}, nil }

func commandResult(kind, text string) object {
	return object{"commandId": "command", "result": object{"kind": kind, "text": text}}
}

func (s *session) execute(args arguments) (any, *Fault) {
	switch name, rest, _ := strings.Cut(args.Line, " "); {
	case name == "/permission":
		s.permission = rest
		s.append("permission/preset", object{"preset": rest})
		return commandResult("success", "preset "+rest), nil
	case s.preset == "minimal":
	case args.Line == "/goal pause":
		return s.pauseGoal(), nil
	case name == "/plan":
		s.planning = rest != "off"
		return commandResult("success", "plan mode changed"), nil
	case name == "/compact" && s.stop != nil:
		return commandResult("error", "the agent is not idle"), nil
	case name == "/compact":
		return commandResult("success", "nothing to compact"), nil
	}
	return nil, nil
}

// The catalog's models, all of one provider. The first is the default until that is changed.
const (
	Provider   = "deepseek-official"
	Key        = "DEEPSEEK_API_KEY"
	SmallModel = "deepseek-v4-flash"
	LargeModel = "deepseek-v4-pro"
)

func (h *Host) defaultModel() object {
	if len(h.userModel) > 0 {
		return h.userModel
	}
	return object{"provider": Provider, "model": SmallModel}
}

func (h *Host) catalog(arguments) (any, *Fault) {
	reasoning := object{"efforts": []object{{"id": "off"}, {"id": "low"}, {"id": "high"}, {"id": "max"}}}
	models := []object{{"id": SmallModel, "name": "Small", "reasoning": reasoning}, {"id": LargeModel, "name": "Large", "reasoning": reasoning}}
	if h.options.NoKey && h.since(V021) {
		return object{"default": h.defaultModel(), "groups": []object{}}, nil
	}
	return object{"default": h.defaultModel(), "groups": []object{{"id": Provider, "models": models}}}, nil
}

func (s *session) selectModel(args arguments) (any, *Fault) {
	h := s.host
	if h.since(V017) && args.Model != SmallModel && args.Model != LargeModel {
		return nil, fail("session/model-unavailable", "no such model")
	}
	selected := object{"provider": args.Provider, "model": args.Model}
	if args.ReasoningEffort != "" {
		selected["reasoningEffort"] = args.ReasoningEffort
	}
	s.nextModel = selected
	h.workers.Go(func() {
		time.Sleep(h.options.SaveDelay)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.userModel = selected
		h.revision++
	})
	return object{"selected": selected}, nil
}

func (h *Host) settings(arguments) (any, *Fault) {
	row := object{"ns": "agent-default-model", "value": h.defaultModel(), "revision": h.revision}
	if h.userModel != nil {
		row["user"] = h.userModel
	}
	return object{"namespaces": []object{row, {"ns": "llm-deepseek", "value": object{"apiKeyEnv": Key}}}}, nil
}

func providers(arguments) (any, *Fault) {
	return []object{{"provider": Provider, "settingsNs": "llm-deepseek", "settingsPath": []string{}}}, nil
}

func (h *Host) credentials(args arguments) (any, *Fault) {
	described := object{}
	for _, name := range args.Refs {
		described[name] = object{"configured": name == Key && !h.options.NoKey}
	}
	return described, nil
}

func (h *Host) replaceSetting(args arguments) (any, *Fault) {
	if *args.ExpectedRevision != h.revision {
		return nil, fail("settings/conflict", "the setting has changed")
	}
	h.userModel = args.Section
	h.revision++
	return object{}, nil
}
