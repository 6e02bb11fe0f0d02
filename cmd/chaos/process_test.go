//go:build chaos && linux

package chaos

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/internal/cli"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
	"github.com/hookweir/hookweir/subscribers/file"
)

var (
	seed = flag.Uint64("seed", 1, "picks the calls and the order of the faults")
	keep = flag.String("keep", "", "copy the processes' logs to this directory")
)

// patience bounds every wait for what must happen, on however busy a machine.
const patience = 2 * time.Minute

// roleVariable turns the test binary into hookweir, or into an observer.
const roleVariable = "CHAOS_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "hookweir":
		os.Exit(cli.Main())
	case "observer":
		fmt.Fprintln(os.Stderr, observe(os.Args[1]))
		os.Exit(1)
	}
	m.Run()
}

// observe dawdles before it writes a record down, so that a kill finds it with some in hand.
func observe(path string) error {
	write, err := file.Observer(path)
	if err != nil {
		return err
	}
	client, err := subscribers.Connect(subscribers.Options{Logger: slog.Default()})
	if err != nil {
		return err
	}
	return client.Observe(context.Background(), subscribers.Observer{Name: "watcher", Handle: func(ctx context.Context, r *schema.Record) error {
		time.Sleep(40 * time.Millisecond)
		return write(ctx, r)
	}})
}

// process is a child that can be stopped and started again, and ends with the test.
type process struct {
	t    *testing.T
	log  string
	argv []string
	env  []string
	cmd  *exec.Cmd
}

func newProcess(t *testing.T, name, role string, env []string, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{t: t, log: filepath.Join(t.TempDir(), name+".log"), argv: append([]string{self}, args...), env: append(env, roleVariable+"="+role)}
	keepLog(t, p.log)
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	return p
}

func keepLog(t *testing.T, log string) {
	t.Cleanup(func() {
		text, _ := os.ReadFile(log) // there is none if it never started
		if *keep != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*keep, filepath.Base(log)), text, 0o600))
		} else if t.Failed() {
			t.Logf("the end of %s:\n%s", filepath.Base(log), text[max(0, len(text)-4000):])
		}
	})
}

func (p *process) start() {
	output, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(p.t, err)
	defer output.Close()
	p.cmd = exec.Command(p.argv[0], p.argv[1:]...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = output, output, p.env
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(p.t, p.cmd.Start())
}

func (p *process) signal(s syscall.Signal) { require.NoError(p.t, p.cmd.Process.Signal(s)) }

func (p *process) stop(s syscall.Signal) {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(s) // it may have ended by itself
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// mebibytes returns a figure of the process's memory, such as VmRSS, or VmHWM for its peak.
func (p *process) mebibytes(figure string) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	kibibytes, _ := strconv.Atoi(regexp.MustCompile(figure + `:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	return kibibytes >> 10
}

// router is a process of "hookweir serve".
type router struct {
	*process
	data, monitor string
}

func newRouter(t *testing.T, name, config string, env []string, flags ...string) *router {
	r := &router{data: filepath.Join(t.TempDir(), "data"), monitor: nodetest.FreeAddress(t)}
	r.process = newProcess(t, name, "hookweir", env, append([]string{"serve", "--config", config, "--data", r.data, "--http", "127.0.0.1:0", "--monitor", r.monitor}, flags...)...)
	return r
}

// startAlone starts a router that embeds its NATS server.
func startAlone(t *testing.T, config string, env []string, flags ...string) *router {
	r := newRouter(t, "router", writeConfig(t, config), env, append(flags, "--listen", "127.0.0.1:0")...)
	r.start()
	return r
}

// gauge returns a metric that has no labels.
func (r *router) gauge(name string) int {
	response, err := http.Get("http://" + r.monitor + "/metrics")
	require.NoError(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(r.t, found, "there is no metric %s in: %.200s", name, text)
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(r.t, err)
	return int(value)
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "hookweir.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// start returns once the router is ready, and has written its URLs.
func (r *router) start() {
	r.process.start()
	require.Eventually(r.t, func() bool {
		response, err := http.Get("http://" + r.monitor + "/readyz")
		if err == nil {
			response.Body.Close()
			_, err = os.Stat(filepath.Join(r.data, "admin.url"))
		}
		return err == nil && response.StatusCode == http.StatusOK
	}, patience, 50*time.Millisecond, "%s does not start", filepath.Base(r.log))
}

func (r *router) adminURL() string {
	url, err := os.ReadFile(filepath.Join(r.data, "admin.url"))
	require.NoError(r.t, err)
	return strings.TrimSpace(string(url))
}
