package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema/bus"
)

// lab holds one section's processes and files.
type lab struct {
	ctx      context.Context
	dir      string
	cleanups []func()
}

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
	check(os.RemoveAll(l.dir))
}

func (l *lab) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

func (l *lab) newDir() string { return must(os.MkdirTemp(l.dir, "")) }

func (l *lab) write(name, content string) string {
	path := filepath.Join(l.newDir(), name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func program(name string) string { return must(filepath.Abs(filepath.Join(*binDir, name))) }

// process is a server whose output goes to a file.
type process struct {
	*exec.Cmd
	log string
}

func (l *lab) start(argv ...string) *process {
	output := must(os.CreateTemp(l.dir, "log"))
	defer output.Close()
	p := &process{exec.Command(argv[0], argv[1:]...), output.Name()}
	p.Stdout, p.Stderr = output, output
	check(p.Start())
	l.later(p.stop)
	return p
}

func (p *process) stop() {
	if p.ProcessState == nil && p.Process.Signal(os.Interrupt) == nil {
		_ = p.Wait() // some servers exit with the signal
	}
}

// says waits until the process has printed a match, and returns its first group.
func (p *process) says(pattern string) string {
	var match [][]byte
	wanted := regexp.MustCompile(pattern)
	defer func() {
		if match == nil {
			os.Stderr.Write(must(os.ReadFile(p.log)))
		}
	}()
	await(func() bool {
		match = wanted.FindSubmatch(must(os.ReadFile(p.log)))
		return match != nil
	}, p.Path+" to print "+pattern)
	return string(match[1])
}

// peakMB returns the most memory that the process has held, or zero where there is no /proc.
func (p *process) peakMB() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return float64(must(strconv.Atoi(string(match[1])))) / 1024
}

func await(holds func() bool, what string) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			panic("waited in vain for " + what)
		}
	}
}

// router is a "hookweir serve" process with default settings.
type router struct {
	*process
	data, http, adminURL, agentURL string
}

func (l *lab) router(config string) *router {
	return l.routerOn(l.newDir(), "--config", l.write("hookweir.yaml", config))
}

func (l *lab) routerOn(data string, flags ...string) *router {
	r := &router{data: data}
	for _, stale := range []string{bus.AdminURLFile, bus.AgentURLFile} {
		check(os.RemoveAll(filepath.Join(data, stale)))
	}
	r.process = l.start(append([]string{program("hookweir"), "serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)...)
	r.http = r.says(`"http":"([^"]+)"`)
	url := func(file string) (url string) {
		await(func() bool {
			text, _ := os.ReadFile(filepath.Join(data, file))
			url = strings.TrimSpace(string(text))
			return url != ""
		}, file)
		return url
	}
	r.adminURL, r.agentURL = url(bus.AdminURLFile), url(bus.AgentURLFile)
	return r
}

// command returns a client command that finds this router.
func (r *router) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.data, "HOOKWEIR_DATA=" + r.data}
	return cmd
}

func (l *lab) dial(url string) *bus.Conn {
	conn := must(bus.Dial(bus.Address{URL: url}, nil))
	l.later(conn.Close)
	return conn
}

// watchMemory raises peak to what the process holds, until stop is called. The
// figure that comes with an exit status would count its parent's memory too.
func (p *process) watchMemory(peak *float64, wanted bool) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case done <- struct{}{}:
				return
			case <-time.After(20 * time.Millisecond):
				if wanted {
					*peak = max(*peak, p.peakMB())
				}
			}
		}
	}()
	return func() { <-done }
}
