//go:build release

package release

import (
	"bytes"
	"debug/buildinfo"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

const (
	module  = "github.com/hookweir/hookweir"
	version = "v0.9.9"
	host    = runtime.GOOS + "/" + runtime.GOARCH
)

var platforms = flag.String("platforms", "", "build archives only for these, with spaces between and this machine's among them")

// place is a directory and an environment in which to run programs.
type place struct {
	t   *testing.T
	dir string
	env []string
}

func (p place) run(program string, args ...string) string {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.env, &stderr
	stdout, err := cmd.Output()
	require.NoError(p.t, err, "%s %v\n%s%s", program, args, stdout, &stderr)
	return string(stdout)
}

// assertRuns uses an installed hookweir in an empty home, with no Go on the path.
func assertRuns(t *testing.T, bin string) {
	t.Helper()
	home := t.TempDir()
	user, hookweir := place{t, home, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + bin}}, filepath.Join(bin, "hookweir")
	assert.Regexp(t, `^hookweir `+version+` \(go.*, `+host+`\)\n$`, user.run(hookweir, "version"))
	assert.Regexp(t, `(?s)The replay.*tool\.before.*deny`, user.run(hookweir, "demo", "--once"))
	left, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Empty(t, left, "the demo leaves nothing behind")
}

func TestArchives(t *testing.T) {
	dist := place{t, t.TempDir(), nil}
	wanted := strings.Fields(*platforms)
	place{t, ".", nil}.run("../../deploy/release.sh", append([]string{version, dist.dir}, wanted...)...)
	if len(wanted) == 0 {
		wanted = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	}
	assert.Equal(t, len(wanted), strings.Count(dist.run("sha256sum", "--check", "checksums.txt"), ": OK"))

	folder := func(platform string) string {
		return filepath.Join(dist.dir, "hookweir_"+version[1:]+"_"+strings.ReplaceAll(platform, "/", "_"))
	}
	for _, platform := range wanted {
		system, arch, _ := strings.Cut(platform, "/")
		suffix := ""
		if system == "windows" {
			suffix = ".exe"
			dist.run("unzip", folder(platform)+".zip")
		} else {
			dist.run("tar", "-xzf", folder(platform)+".tar.gz")
		}
		for _, program := range []string{"hookweir", "hookweir-hook"} {
			built, err := buildinfo.ReadFile(filepath.Join(folder(platform), program+suffix))
			require.NoError(t, err)
			assert.Subset(t, built.Settings, []debug.BuildSetting{{Key: "GOOS", Value: system}, {Key: "GOARCH", Value: arch}, {Key: "CGO_ENABLED", Value: "0"}})
		}
		for _, completion := range []string{"hookweir.bash", "_hookweir", "hookweir.fish", "hookweir.ps1"} {
			assert.Contains(t, dist.run("cat", filepath.Join(folder(platform), "completions", completion)), "__complete")
		}
	}
	assertRuns(t, folder(host))

	// As bash does when Tab follows "hookweir approv".
	shell := place{t, folder(host), []string{"PATH=" + folder(host) + ":" + os.Getenv("PATH")}}
	assert.Regexp(t, `^approvals\b`, shell.run("bash", "-c", `
		. /usr/share/bash-completion/bash_completion && . completions/hookweir.bash
		COMP_WORDS=(hookweir approv) COMP_CWORD=1 COMP_LINE='hookweir approv' COMP_POINT=15
		$(complete -p hookweir | sed -E 's/.* -F ([^ ]+) .*/\1/')
		echo "${COMPREPLY[@]}"`))
}

// published returns an empty directory in which Go finds this working tree, as
// a tagged release, behind a file:// URL.
func published(t *testing.T) place {
	t.Helper()
	root, repository := place{t, "../..", nil}, filepath.Join(t.TempDir(), "hookweir.git")
	root.run("git", "init", "--bare", repository)
	root.env = append(os.Environ(), "GIT_DIR="+repository, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL="+os.DevNull)
	root.run("git", "add", "--all")
	root.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Release")
	root.run("git", "tag", version)

	// The made-up version must stay out of the real module cache, which supplies the dependencies.
	setting := func(name string) string { return strings.TrimSpace(root.run("go", "env", name)) }
	return place{t, t.TempDir(), append(os.Environ(),
		"GOMODCACHE="+t.TempDir(), fmt.Sprintf("GOPROXY=file://%s/cache/download,%s", setting("GOMODCACHE"), setting("GOPROXY")),
		"GOSUMDB=off", "GOPRIVATE="+module, "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "GOWORK=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
	)}
}

func TestGoInstall(t *testing.T) {
	user := published(t)
	user.env = append(user.env, "GOBIN="+user.dir)
	user.run("go", "install", module+"/cmd/hookweir@"+version)
	user.run("go", "install", module+"/cmd/hookweir-hook@"+version)
	assert.FileExists(t, filepath.Join(user.dir, "hookweir-hook"))
	assertRuns(t, user.dir)
}

func TestAnotherModuleUsesBothSDKs(t *testing.T) {
	user := published(t)
	require.NoError(t, os.CopyFS(user.dir, os.DirFS("testdata/shop")))
	user.run("go", "mod", "init", "example.com/shop")
	user.run("go", "get", module+"/agentsdk@"+version, module+"/subscribers@"+version)
	user.run("go", "build")
	assert.NotRegexp(t, "nats-server|cel-go", user.run("go", "version", "-m", "shop"))

	router := nodetest.Start(t, "hooks: [{name: refund-limit, events: [tool.before], service: refund-guard}]")
	user.env = []string{"HOME=" + user.dir, "HOOKWEIR_URL=" + router.AdminURL}
	assert.Regexp(t, `^40: refunded\n950: .*Refunds above 500 need a ticket`, user.run(filepath.Join(user.dir, "shop")))
	assert.Len(t, router.Records("tool.before"), 2)
}
