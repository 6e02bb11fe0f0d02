package tool

import "strings"

// Kind is what a tool does.
type Kind string

// The kinds of tool.
const (
	Shell  Kind = "shell"  // runs a script
	Read   Kind = "read"   // reads files
	Write  Kind = "write"  // creates, edits, moves or deletes files
	Search Kind = "search" // lists or searches files
	Web    Kind = "web"    // fetches a page or searches the web
	Agent  Kind = "agent"  // starts a sub-agent
	MCP    Kind = "mcp"    // belongs to an MCP server
	Other  Kind = "other"
)

// Kinds lists every kind.
var Kinds = []Kind{Shell, Read, Write, Search, Web, Agent, MCP, Other}

// kindOf knows the coding agents' own tools and the usual names in frameworks
// and MCP servers. The name is in lower case.
func kindOf(name string) Kind {
	switch name {
	case "bash", "sh", "zsh", "shell", "powershell", "pwsh", "cmd", "terminal", "monitor", "exec", "container.exec",
		"exec_command", "execute_command", "run_command", "runcommand", "run_cmd", "start_process":
		return Shell
	case "read", "view", "read_file", "readfile", "read_many_files", "read_text_file", "read_multiple_files", "notebookread", "view_image":
		return Read
	case "write", "edit", "multiedit", "notebookedit", "create", "delete", "replace", "apply_patch", "applypatch",
		"write_file", "writefile", "edit_file", "create_file", "delete_file", "move_file", "copy_file", "create_directory",
		"str_replace", "strreplace", "search_replace", "str_replace_editor", "str_replace_based_edit_tool":
		return Write
	case "grep", "rg", "glob", "ls", "list_directory", "list_dir", "grep_search", "grep_files", "search_file_content", "search_files":
		return Search
	case "webfetch", "websearch", "web_fetch", "web_search", "google_web_search":
		return Web
	case "agent", "task", "spawn_agent", "invoke_agent", "delegate_to_agent":
		return Agent
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if word == "shell" || word == "bash" || word == "terminal" || word == "powershell" {
			return Shell
		}
	}
	return Other
}

// splitMCP takes apart the names that coding agents give to MCP tools.
func splitMCP(name string) (server, own string, ok bool) {
	if own, ok := strings.CutPrefix(name, "MCP:"); ok {
		return "", own, true
	}
	for _, style := range [...]struct{ prefix, separator string }{{"mcp__", "__"}, {"mcp_", "_"}} {
		if rest, ok := strings.CutPrefix(name, style.prefix); ok {
			if server, own, ok := strings.Cut(rest, style.separator); ok {
				return server, own, true
			}
			return "", rest, true
		}
	}
	return "", name, false
}
