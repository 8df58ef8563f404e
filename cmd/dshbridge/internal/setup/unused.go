package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

// An UnusedError means that the entry is in place, but another setting keeps the client from using it.
// That setting is the user's choice, so setup leaves it.
type UnusedError struct{ Client, Remedy string }

func (e *UnusedError) Error() string {
	return fmt.Sprintf("the entry is in place, but %s will not use it until you %s. Then run setup again", e.Client, e.Remedy)
}

// unused returns an *UnusedError, or nil.
func (e *entry) unused() error {
	remedy := ""
	if isOff(e.get("enabled")) || e.get("disabled") == true {
		remedy = "switch it on in " + e.file.Path()
	} else if e.Client.obstacle != nil {
		remedy = e.Client.obstacle(e.file)
	}
	if remedy == "" {
		return nil
	}
	return &UnusedError{e.Client.Title, remedy}
}

// isOff takes the words that Hermes takes for false.
func isOff(value any) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(fmt.Sprint(value)))
}

// readOrEmpty is for a file that setup only consults.
func readOrEmpty(path ...string) *configfile.File {
	f, err := configfile.Read(filepath.Join(path...))
	if err != nil {
		return configfile.Empty(filepath.Join(path...))
	}
	return f
}

func lists(f *configfile.File, word string, keys ...string) bool {
	return slices.Contains(wordsOf(f.Get(keys...)), word)
}

func takeOut(f *configfile.File, word, key string) string {
	return fmt.Sprintf("take %s out of %s in %s", word, key, f.Path())
}

func plainJSONObstacle(config *configfile.File) string {
	if config.IsPlainJSON() {
		return ""
	}
	return "take the comments and trailing commas out of " + config.Path()
}

func claudeObstacle(config *configfile.File, claudeHome string) string {
	settings := readOrEmpty(claudeHome, "settings.json")
	for _, rule := range []string{"mcp__" + serverName, "mcp__" + serverName + "__*"} {
		if lists(settings, rule, "permissions", "deny") {
			return takeOut(settings, rule, "permissions.deny")
		}
	}
	return plainJSONObstacle(config)
}

func hermesObstacle(config *configfile.File) string {
	// A platform's list that names any MCP server allows only those that it names.
	toolsets := wordsOf(config.Get("platform_toolsets", "cli"))
	namesServers := slices.ContainsFunc(toolsets, func(name string) bool {
		return config.Get("mcp_servers", name) != nil && !isOff(config.Get("mcp_servers", name, "enabled"))
	})
	switch {
	case lists(config, serverName, "agent", "disabled_toolsets"):
		return takeOut(config, serverName, "agent.disabled_toolsets")
	case slices.Contains(toolsets, "no_mcp"):
		return takeOut(config, "no_mcp", "platform_toolsets.cli")
	case namesServers && !slices.Contains(toolsets, serverName):
		return fmt.Sprintf("add %s to platform_toolsets.cli in %s", serverName, config.Path())
	}
	return ""
}

func geminiObstacle(config *configfile.File) string {
	enablement := readOrEmpty(filepath.Dir(config.Path()), "mcp-server-enablement.json")
	allowed := wordsOf(config.Get("mcp", "allowed"))
	switch {
	case config.HasTrailingComma():
		return "take the trailing commas out of " + config.Path()
	case lists(config, serverName, "mcp", "excluded"):
		return takeOut(config, serverName, "mcp.excluded")
	case len(allowed) > 0 && !slices.Contains(allowed, serverName):
		return fmt.Sprintf("add %s to mcp.allowed in %s", serverName, config.Path())
	case enablement.Get(serverName, "enabled") == false:
		return fmt.Sprintf("take %s out of %s", serverName, enablement.Path())
	}
	return ""
}

func vscodeObstacle(config *configfile.File) string {
	settings := readOrEmpty(filepath.Dir(config.Path()), "settings.json")
	access := settings.Get("chat.mcp.access")
	if access == "none" || access == "registry" {
		return `set chat.mcp.access to "all" in ` + settings.Path()
	}
	return ""
}

func opencodeObstacle(config *configfile.File) string {
	for _, pattern := range []string{serverName + "*", serverName + "_*"} {
		if config.Get("tools", pattern) == false {
			return takeOut(config, pattern, "tools")
		}
		if config.Get("permission", pattern) == "deny" {
			return takeOut(config, pattern, "permission")
		}
	}
	return ""
}

// localOverrides says where the settings of the working folder or a folder above it win over the entry.
func (e *entry) localOverrides() (warnings []string) {
	c := e.Client
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		project := []string{"projects", filepath.ToSlash(dir)} // Claude Code keeps these in the user's file.
		if e.file.Get(append(project, "mcpServers", serverName)...) != nil || lists(e.file, serverName, append(project, "disabledMcpServers")...) {
			warnings = append(warnings, fmt.Sprintf("In %s, %s will not use the entry: %s replaces or disables %s for that project.", dir, c.Title, e.file.Path(), serverName))
		}
		for _, name := range c.projectFiles {
			path := filepath.Join(dir, name)
			if dir != filepath.Clean(e.Home) && len(c.placesIn(path)) > 0 {
				warnings = append(warnings, fmt.Sprintf("In %s, %s will not use the entry: %s has its own server %s.", dir, c.Title, path, serverName))
			}
		}
	}
	return warnings
}
