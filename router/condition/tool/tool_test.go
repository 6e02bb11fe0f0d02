package tool_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/router/condition/tool"
	"github.com/hookweir/hookweir/schema"
)

func TestDescribe(t *testing.T) {
	for _, c := range []struct {
		name      string
		arguments schema.JSON
		want      tool.Call
	}{
		{"Bash", `{"command":"ls"}`, tool.Call{Kind: tool.Shell, Command: "ls"}},
		{"Shell", `{"command":"ls","working_directory":""}`, tool.Call{Kind: tool.Shell, Command: "ls"}},
		{"powershell", `{"command":"ls"}`, tool.Call{Kind: tool.Shell, Command: "ls"}},
		{"run_shell_command", `{"command":"ls","dir_path":"web"}`, tool.Call{Kind: tool.Shell, Command: "ls", Dir: "/srv/web"}},
		{"exec_command", `{"cmd":"ls"}`, tool.Call{Kind: tool.Shell, Command: "ls"}},
		{"shell", `{"command":["bash","-lc","ls | wc"]}`, tool.Call{Kind: tool.Shell, Command: "ls | wc"}},
		{"shell", `{"command":["echo","a; b",""]}`, tool.Call{Kind: tool.Shell, Command: "echo 'a; b' ''"}},
		{"run_command", `{"args":["-rf","a b"],"command":"rm"}`, tool.Call{Kind: tool.Shell, Command: "rm -rf 'a b'"}},
		{"terminal", `{"commands":["a","b"]}`, tool.Call{Kind: tool.Shell, Command: "a\nb"}},
		{"Read", `{"file_path":"a/../b"}`, tool.Call{Kind: tool.Read, Paths: []string{"/srv/b"}}},
		{"view", `{"path":"/etc//x"}`, tool.Call{Kind: tool.Read, Paths: []string{"/etc/x"}}},
		{"read_many_files", `{"include":["a","b"]}`, tool.Call{Kind: tool.Read, Paths: []string{"/srv/a", "/srv/b"}}},
		{"NotebookEdit", `{"notebook_path":"n"}`, tool.Call{Kind: tool.Write, Paths: []string{"/srv/n"}}},
		{"str_replace_editor", `{"command":"create","path":"n"}`, tool.Call{Kind: tool.Write, Paths: []string{"/srv/n"}}},
		{
			"apply_patch", `{"command":"*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: c\n+*** Add File: no\n*** Delete File: /d\n*** End Patch"}`,
			tool.Call{Kind: tool.Write, Paths: []string{"/srv/a b", "/srv/c", "/d"}},
		},
		{"Grep", `{"pattern":"x","path":"."}`, tool.Call{Kind: tool.Search, Paths: []string{"/srv"}}},
		{"web_fetch", `{}`, tool.Call{Kind: tool.Web}},
		{"spawn_agent", ``, tool.Call{Kind: tool.Agent}},
		{"mcp__my_fs__move_file", `{"source":"a","destination":"b"}`, tool.Call{Kind: tool.MCP, Server: "my_fs", Paths: []string{"/srv/a", "/srv/b"}}},
		{"mcp_box_run_command", `{"command":"ls"}`, tool.Call{Kind: tool.MCP, Server: "box", Command: "ls"}},
		{"MCP:search", `{}`, tool.Call{Kind: tool.MCP}},
		{"transfer", `{"command":"go","source":"savings","path":7}`, tool.Call{Kind: tool.Other}},
	} {
		c.want.Name = c.name
		if c.want.Dir == "" {
			c.want.Dir = "/srv"
		}
		assert.Equal(t, c.want, tool.Describe(c.name, c.arguments, "/srv/"))
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"", "./a/../b", "b"},
		{"/srv", "../../../etc/passwd", "/etc/passwd"},
		{"/srv", `a\..\.env`, "/srv/.env"},
		{"/srv", "~/.ssh/./id", "~/.ssh/id"},
		{"/srv", "~/../other", "~/../other"},
		{"/srv", "file:///etc/a%20b", "/etc/a b"},
		{"C:/work", `..\..\x`, "C:/x"},
		{"C:/work", `d:\a\b\`, "D:/a/b"},
		{"C:/work", `\\?\C:\a`, "C:/a"},
		{"C:/work", "file:///c:/a", "C:/a"},
	} {
		assert.Equal(t, c[2], tool.Resolve(c[0], c[1]), c[1])
	}
}
