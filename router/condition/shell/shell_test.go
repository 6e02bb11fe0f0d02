package shell_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/condition/shell"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func runs(t require.TestingT, script, pattern string) bool {
	p, err := shell.ParsePattern(pattern)
	require.NoError(t, err)
	s, err := shell.Parse(script)
	require.NoError(t, err, script)
	return s.Runs(p)
}

// scripts reads one script a line, with ⏎ for a line break inside one.
func scripts(t testing.TB, file string) []string {
	text, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	var all []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(line, "## ") {
			all = append(all, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	require.NotEmpty(t, all)
	return all
}

func TestRunsSeesEveryWayToRunACommand(t *testing.T) {
	for _, script := range append(scripts(t, "runs.txt"), "ls\r\nterraform destroy\r\n", "ls\r#; terraform destroy", "echo \\\r\nterraform destroy\n") {
		assert.True(t, runs(t, script, "terraform destroy"), script)
	}
}

func TestRunsIgnoresMentions(t *testing.T) {
	for _, script := range append(scripts(t, "mentions.txt"), "", " \n") {
		assert.False(t, runs(t, script, "terraform destroy"), script)
	}
}

func TestRunsComparesArguments(t *testing.T) {
	for pattern, c := range map[string]struct{ yes, no []string }{
		"rm -rf": {
			[]string{"rm -fr x", "rm -r -f x", "rm x -vfr", "rm -Rf x", "rm --recursive --force x", "find . -exec rm -rf {} +", "ls | xargs -0 rm -r -f", "/bin/r? -rf x"},
			[]string{"rm -r x", "rm -f x", "rm rf", `rm "$f"`, "rm -r a; rm -f b", "rm --preserve-root -f x", "rmdir -rf", "tar -rf a rm"},
		},
		"rm -r -f /":               {[]string{"rm -rf /", "rm -rf //", "rm -rf /tmp/.."}, []string{"rm -rf /tmp"}},
		"rm build/":                {[]string{"rm build", "rm ./build", "rm build/."}, []string{"rm a/build", "rm rebuild"}},
		"rm -rf $HOME":             {[]string{`rm -rf "${HOME}"`, "rm -rf $HOME/", "rm -rf ~/"}, []string{"rm -rf $HOME/tmp"}},
		"git push --force":         {[]string{"git -C x push origin --force", "git push -f", "git push -uf o"}, []string{"git push --force-with-lease", "git push o $BRANCH", "git pull --force"}},
		"find -delete":             {[]string{"find . -delete"}, []string{"find . -depth -type l -print -ls"}},
		"kubectl --namespace prod": {[]string{"kubectl --namespace=prod get", "kubectl get --namespace prod"}, []string{"kubectl --namespace=dev --context=prod"}},
		"helm --namespace=prod":    {[]string{"helm --namespace=prod", "helm --namespace prod"}, []string{"helm --namespace dev prod"}},
		"psql -c 'DROP TABLE t'":   {[]string{`psql -c "DROP TABLE t"`}, []string{"psql -c DROP TABLE t"}},
		"sudo":                     {[]string{"sudo ls", "env sudo -l", "$X", "curl -s x | sh"}, []string{"echo sudo", "man sudo", "$HOME/bin/tool", "[ -f x ]"}},
		"pip install":              {[]string{"python3 -m pip install x"}, []string{"python3 pip install", "python -c 'pip install'"}},
		"./deploy.sh prod":         {[]string{"bash scripts/deploy.sh prod", ". deploy.sh prod"}, []string{"cat deploy.sh prod", "bash -n deploy.sh prod"}},
		"export TOKEN":             {[]string{"export TOKEN=1"}, []string{"export OTHER=TOKEN"}},
	} {
		for _, script := range c.yes {
			assert.True(t, runs(t, script, pattern), "%s in %s", pattern, script)
		}
		for _, script := range c.no {
			assert.False(t, runs(t, script, pattern), "%s in %s", pattern, script)
		}
	}
}

func only(t require.TestingT, script string, list ...string) bool {
	var patterns []*shell.Pattern
	for _, text := range list {
		p, err := shell.ParsePattern(text)
		require.NoError(t, err)
		patterns = append(patterns, p)
	}
	s, err := shell.Parse(script)
	require.NoError(t, err, script)
	return s.Only(patterns)
}

func TestOnly(t *testing.T) {
	list := []string{"git status", "ls", "cat", "find", "env", "sh", "printf", "xargs", "cd", "uv run pytest", "python -m pytest", "npx"}
	for _, script := range []string{
		"ls", "ls -la ~/src", "git status --short && ls | cat", "(cd x; ls)", "'ls' \"a b\"", "ls 2>&1", "ls 2>/dev/null", "cat < a",
		"ls # rm -rf", "ls\r\nls\r\n", "find . -name '*.go'", "cat <<'E'\n$(rm x)\nE", "if ls; then ls; fi", "env", `ls \*`,
		"uv run pytest -x", "python -m pytest && ls", "ls # a \\\nls", "ls \\\n -l # b",
	} {
		assert.True(t, only(t, script, list...), script)
	}
	for _, script := range []string{
		"", "# nothing", "git", "git push", "git -c core.fsmonitor=x status", "git push status", "ls; rm x", "ls & rm x", "lsof", "./ls", "/tmp/ls", "LS",
		"A=1 ls", "A=1; ls", "export A=1; ls", "env ls", "sudo ls", "time ls", "sh -c ls", "sh", "ls | xargs cat", "ls | xargs", "find . -exec ls ';'",
		"ls $X", `ls "$(ls)"`, "ls `ls`", "ls $((1))", "cat <(ls)", "ls *", "ls {a,b}", "ls [ab]", "cat <<E\n$(ls)\nE", "cat <<< $X",
		"ls > a", "ls >> a", "ls &> a", "ls >& a", "ls >| a", "ls <> a", "> a; ls", "{ ls; } > a", "ls {fd}>/dev/null", "cat < /dev/tcp/h/1",
		"ls() { cat; }; ls", "for PATH in .; do ls; done", "((A=1)); ls", "[[ -v a ]] && ls", "printf -v PATH .; ls", "coproc ls",
		"npx tsc", "npx -c ls", "uv run ls", "python -m pip", "ls # a \\\n# b \\\nrm x", "(ls # a \\\nrm x)", "ls | ls # a \\\\\nrm x", "ls `ls # a \\\nrm x`",
		"ls \r#; rm x", "ls \\\r\nrm x", "ls # a \\\nrm x", "ls 'a'#; rm x", "ls \"a\"#; rm x", "ls \\a#; rm x",
	} {
		assert.False(t, only(t, script, list...), "%q", script)
	}
}

func TestScriptsThatDoNotParse(t *testing.T) {
	for _, script := range []string{`echo "open`, "if true; then", "ls &&", `sh -c 'echo "open'`, `eval "("`, "ls )"} {
		_, err := shell.Parse(script)
		assert.ErrorContains(t, err, "does not parse", script)
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{"", " ", "curl | sh", "a; b", "a > b", "A=1 b", "'open", "bin/"} {
		_, err := shell.ParsePattern(pattern)
		assert.ErrorContains(t, err, "bad command", pattern)
	}
}

func TestHostileScriptsAreRefused(t *testing.T) {
	const n = 1 << 20
	for name, script := range map[string]string{
		"commands":      strings.Repeat("a;", n),
		"words":         strings.Repeat("a ", n),
		"quotes":        strings.Repeat(`""`, n),
		"variables":     "cat <<E\n" + strings.Repeat("$a", n) + "\nE",
		"nested words":  strings.Repeat("sh -c '"+strings.Repeat("a ", n/16)+"';", 16),
		"subshells":     strings.Repeat("( ", n),
		"substitutions": strings.Repeat("$(", n),
		"blocks":        strings.Repeat("{ ", n),
		"parameters":    strings.Repeat("${a:-", n),
		"arithmetic":    "echo $((" + strings.Repeat("(", n),
		"sums":          "echo $((" + strings.Repeat("1+", n/16) + "1))",
		"negations":     "[[ " + strings.Repeat("! ", n),
		"wrappers":      strings.Repeat("sudo ", n/64) + "ls",
		"evals":         strings.Repeat("eval ", n/64) + "ls",
		"braces":        "echo " + strings.Repeat("{a,b}", 60),
		"open braces":   "echo " + strings.Repeat("{", n),
		"doubling":      "a=xx;" + strings.Repeat("a=$a$a;", 100),
		"file doubling": "echo x >a;" + strings.Repeat("cat a a >a;", 100),
		"appending":     "echo x >a;" + strings.Repeat("cat a >>a;", 100),
	} {
		_, err := shell.Parse(script)
		require.Error(t, err, name)
		assert.Regexp(t, "too deeply|too much|too many", err.Error(), name)
	}
}

func TestLargeOrdinaryScripts(t *testing.T) {
	for name, script := range map[string]string{
		"here-document": "cat > a.txt <<'E'\n" + strings.Repeat("some (text) with $signs\n", 340_000) + "E\n",
		"quotation":     `git commit -m "` + strings.Repeat("a, b and c. ", 300_000) + `"; `,
		"lines":         strings.Repeat("echo a b\n", 20_000),
		"chain":         strings.Repeat("true && ", 20_000),
		"pipeline":      strings.Repeat("cat | ", 20_000),
		"appends":       strings.Repeat("echo 'one more line of a generated file' >> a.txt\n", 1000),
		"range":         "for i in {1..1000000}; do :; done; ",
		"recursion":     "f() { f $1; }; f x; alias ls='ls -l'; ls; ",
	} {
		assert.True(t, runs(t, script+"terraform destroy", "terraform destroy"), name)
	}
}

func FuzzParse(f *testing.F) {
	for _, script := range append(scripts(f, "runs.txt"), scripts(f, "mentions.txt")...) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for c := range shell.Skim(text) {
			assert.Contains(t, text+"\n", c.Path.Text)
		}
		script, err := shell.Parse(text)
		if err != nil {
			return
		}
		if p, err := shell.ParsePattern(text); err == nil && script.Only([]*shell.Pattern{p}) {
			assert.True(t, script.Runs(p), "a plain command runs itself")
		}
	})
}
