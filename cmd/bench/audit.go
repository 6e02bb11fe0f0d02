package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
)

// Sessions overlap as real ones do: a hundred are open at a time, each for fifty records.
const sessionsOpen, sessionLength = 100, 50

func sessionOf(record int) string {
	return fmt.Sprintf("session-%d-%d", record/(sessionsOpen*sessionLength), record%sessionsOpen)
}

func audit(l *lab) {
	single := l.journal(1)
	// Single records are a quiet router's, so the server would not still remember every write's id.
	aged := time.After(journal.DuplicateWindow)
	l.readJournal("packed", l.journal(128))
	<-aged
	l.readJournal("written one at a time", single)
}

// journal returns a data directory with a journal that so many writers filled
// at once. It is filled in memory where that can be done: a million fsyncs are slow.
func (l *lab) journal(writers int) string {
	scratch, err := os.MkdirTemp("/dev/shm", "hookweir-bench")
	if err != nil {
		scratch = l.newDir()
	}
	defer os.RemoveAll(scratch)
	n := must(node.Start(l.ctx, node.Scratch(scratch)))
	events := toolCalls(880) // the outcome and the router's attributes make up the rest
	var group errgroup.Group
	var taken atomic.Int64
	for range writers {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < *records; i = int(taken.Add(1)) - 1 {
				e := nth(events, i)
				e.Agent, e.Caller, e.Session = agent, "agent", sessionOf(i)
				if err := n.Router.Notice(l.ctx, e, schema.Outcome{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(group.Wait())
	n.Stop()
	data := l.newDir()
	check(os.CopyFS(data, os.DirFS(scratch)))
	return data
}

func (l *lab) readJournal(shape, data string) {
	fmt.Printf("\n%d records of 1 KB, %s\n", *records, shape)
	defer os.RemoveAll(data)
	r := l.routerOn(data)
	hookweir, jq, session := program("hookweir"), must(exec.LookPath("jq")), sessionOf(*records/2)
	export := filepath.Join(l.dir, "export")
	lines := filepath.Join(export, "records.jsonl")
	defer os.RemoveAll(export)

	ms, peak := map[string]series{}, 0.0
	run := func(name string, wantLines int, argv ...string) {
		cmd, out := r.command(argv...), new(lineCounter)
		var complaint bytes.Buffer
		cmd.Stdout, cmd.Stderr = out, &complaint
		ms[name] = append(ms[name], timed(func() {
			check(cmd.Start())
			watched := process{Cmd: cmd}
			defer watched.watchMemory(&peak, argv[0] == hookweir)()
			if err := cmd.Wait(); err != nil || int(*out) < wantLines {
				panic(fmt.Sprintf("%s printed %d lines: %v: %s", name, *out, err, &complaint))
			}
		}))
	}
	page := func(name, path string) {
		ms[name] = append(ms[name], timed(func() {
			if !bytes.Contains(must(request(http.MethodGet, r.http+path, r.adminURL, nil)), []byte("session-")) {
				panic(name + " shows no session")
			}
		}))
	}
	key := strings.TrimSpace(string(must(r.command(hookweir, "audit", "key").Output())))
	routerPeak := series{}
	for range min(*rounds, 3) {
		check(os.RemoveAll(export))
		run("audit export", 0, hookweir, "audit", "export", "--out", export)
		run("audit verify", 0, hookweir, "audit", "verify")
		run("audit verify --from", 0, hookweir, "audit", "verify", "--from", export, "--key", key)
		run("replay --json", *records, hookweir, "replay", "--json")
		run("jq", *records, jq, "-c", ".", lines)
		run("jq select", sessionLength, jq, "-c", `select(.sessionid == "`+session+`")`, lines)
		routerPeak = append(routerPeak, r.peakMB())

		r.stop() // so that what follows finds no cache
		ms["restart"] = append(ms["restart"], timed(func() { r = l.routerOn(data) }))
		run("replay --session", sessionLength, hookweir, "replay", "--json", "--session", session)
		page("the console's first page", "/")
		page("a session in the console", "/console/session?id="+sessionOf(*records/3))
	}
	r.stop()

	report("jq -c . on the export, ms", ms["jq"])
	atLeast("jq select / replay --session", ms["jq select"].over(ms["replay --session"]), 5)
	for _, name := range []string{"audit export", "audit verify", "audit verify --from"} {
		atLeast("jq -c . / "+name, ms["jq"].over(ms[name]), 2)
	}
	report("jq -c . / replay --json", ms["jq"].over(ms["replay --json"]))
	for _, name := range []string{"the console's first page", "a session in the console"} {
		atMost(name+", ms", ms[name], 300)
	}
	report("restart, ms", ms["restart"])
	atMost("the commands' peak memory, MB", series{peak}, 200)
	atMost("the router's peak memory, MB", routerPeak, 200)
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return io.Discard.Write(p)
}
