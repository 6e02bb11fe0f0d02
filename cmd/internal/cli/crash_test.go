//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// served is a real "hookweir serve" process, with an admin's connection to it.
type served struct {
	*exec.Cmd
	conn *bus.Conn
}

func serve(t *testing.T, data string, wrapper ...string) served {
	t.Helper()
	urlFile := filepath.Join(data, bus.AdminURLFile)
	_ = os.Remove(urlFile) // it comes back when the router is ready
	argv := slices.Concat(wrapper, []string{"hookweir", "serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "warn"})
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	var url []byte
	require.Eventually(t, func() bool { url, _ = os.ReadFile(urlFile); return len(url) > 0 }, nodetest.Patience, 5*time.Millisecond)
	return served{cmd, nodetest.Dial(t, strings.TrimSpace(string(url)))}
}

// loadUntilSignal sends events from sixteen callers, signals the router once it
// has answered count of them, and returns the ids of all that it allowed.
func (s served) loadUntilSignal(t *testing.T, count, size int, signal syscall.Signal) (answered []string) {
	ctx, cancel := context.WithCancel(t.Context())
	var mu sync.Mutex
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for {
				e := nodetest.Event("custom.load", schema.JSON(`{"payload":"`+strings.Repeat("x", size)+`"}`))
				outcome, err := nodetest.Send(ctx, s.conn, "shop", e)
				if err != nil || !assert.Equal(t, schema.Allow, outcome.Decision) {
					return
				}
				mu.Lock()
				if answered = append(answered, e.ID); len(answered) == count {
					assert.NoError(t, s.Process.Signal(signal))
				}
				mu.Unlock()
			}
		})
	}
	err := s.Wait()
	assert.Equal(t, signal == syscall.SIGTERM, err == nil, "exit: %v", err)
	// Replies that were sent before the end are still on their way.
	require.Eventually(t, func() bool { return !s.conn.IsConnected() }, nodetest.Patience, time.Millisecond)
	if signal == syscall.SIGTERM {
		defer time.AfterFunc(2*time.Second, cancel).Stop() // for a request that was in the socket as it closed
	} else {
		cancel()
	}
	callers.Wait()
	cancel()
	s.conn.Close()
	return answered
}

// check returns the ids in the journal, after holding the feed equal to it.
func (s served) check(t *testing.T) (ids []string) {
	t.Helper()
	var journal []schema.JSON
	for page, err := range api.Pages(t.Context(), s.conn, api.Query{}) {
		require.NoError(t, err)
		require.Nil(t, page.Hole)
		journal = append(journal, page.Records...)
	}
	js, err := jetstream.New(s.conn.Conn)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		feed, err := js.Stream(t.Context(), schema.FeedStream)
		require.NoError(c, err)
		require.EqualValues(c, len(journal), feed.CachedInfo().State.LastSeq)
		for i, line := range journal {
			msg, err := feed.GetMsg(t.Context(), uint64(i+1))
			require.NoError(c, err)
			require.True(c, string(line) == string(msg.Data), "record %d", i+1)
		}
	}, nodetest.Patience, 50*time.Millisecond)
	for _, line := range journal {
		if line.Get("type").Text() == schema.Name("custom.load").Type() {
			ids = append(ids, line.Get("id").Text())
		}
	}
	return ids
}

func assertEachOnce(t *testing.T, answered, recorded []string) {
	t.Helper()
	times := map[string]int{}
	for _, id := range recorded {
		times[id]++
	}
	require.Len(t, times, len(recorded), "a record is there twice")
	for _, id := range answered {
		require.Equal(t, 1, times[id], "an answered event is missing")
	}
}

func TestKillsLoseNoAnsweredEvent(t *testing.T) {
	t.Parallel()
	data, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var answered []string
	for range 12 {
		answered = append(answered, serve(t, data).loadUntilSignal(t, 1+random.IntN(300), 100, syscall.SIGKILL)...)
	}
	assertEachOnce(t, answered, serve(t, data).check(t))
}

func TestATerminatedRouterAnswersAllThatItRecorded(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	answered := serve(t, data).loadUntilSignal(t, 200, 100, syscall.SIGTERM)
	assert.ElementsMatch(t, answered, serve(t, data).check(t))
}

func TestTheFeedIsRebuiltAfterAPowerCut(t *testing.T) {
	t.Parallel()
	truncate := func(t *testing.T, block string) {
		info, err := os.Stat(block)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(block, info.Size()/2))
	}
	for name, damage := range map[string]func(*testing.T, []string){
		"tail":         func(t *testing.T, blocks []string) { truncate(t, blocks[len(blocks)-1]) },
		"middle":       func(t *testing.T, blocks []string) { truncate(t, blocks[1]) },
		"middle block": func(t *testing.T, blocks []string) { require.NoError(t, os.Remove(blocks[1])) },
		"head":         func(t *testing.T, blocks []string) { require.NoError(t, os.Truncate(blocks[0], 0)) },
	} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			t.Run(fmt.Sprint(name, " ", signal), func(t *testing.T) {
				data := t.TempDir()
				answered := serve(t, data).loadUntilSignal(t, 300, 64<<10, syscall.SIGTERM)
				s := serve(t, data)
				observer := s.acknowledge(t, 250)
				answered = append(answered, s.loadUntilSignal(t, 30, 100, signal)...)

				blocks, err := filepath.Glob(filepath.Join(data, "jetstream", "*", "streams", schema.FeedStream, "msgs", "*.blk"))
				require.NoError(t, err)
				require.GreaterOrEqual(t, len(blocks), 3)
				damage(t, blocks)

				s = serve(t, data)
				assertEachOnce(t, answered, s.check(t))
				assert.LessOrEqual(t, s.nextFor(t, observer), uint64(251), "the observer passes over nothing")
			})
		}
	}
}

// acknowledge makes a durable consumer that has dealt with the first count records.
func (s served) acknowledge(t *testing.T, count int) (name string) {
	js, err := jetstream.New(s.conn.Conn)
	require.NoError(t, err)
	consumer, err := js.CreateConsumer(t.Context(), schema.FeedStream, jetstream.ConsumerConfig{Durable: "watcher", HeadersOnly: true})
	require.NoError(t, err)
	for range count {
		msg, err := consumer.Next()
		require.NoError(t, err)
		require.NoError(t, msg.DoubleAck(t.Context()))
	}
	return "watcher"
}

func (s served) nextFor(t *testing.T, name string) uint64 {
	js, err := jetstream.New(s.conn.Conn)
	require.NoError(t, err)
	consumer, err := js.Consumer(t.Context(), schema.FeedStream, name)
	require.NoError(t, err)
	return consumer.CachedInfo().AckFloor.Stream + 1
}

// A kill leaves the page cache alone, so it cannot show syncing. Failing the
// journal's fsync can: an answer that does not wait for it would still allow.
func TestAnAnswerWaitsForTheFsync(t *testing.T) {
	t.Parallel()
	if exec.Command("strace", "-e", "trace=none", "true").Run() != nil {
		t.Skip("needs strace, and the right to use it")
	}
	data := t.TempDir()
	serve(t, data).loadUntilSignal(t, 1, 1, syscall.SIGTERM)
	blocks, err := filepath.Glob(filepath.Join(data, "jetstream", "*", "streams", schema.JournalStream, "msgs", "1.blk"))
	require.NoError(t, err)
	require.Len(t, blocks, 1)

	trace := filepath.Join(t.TempDir(), "trace")
	watch := []string{"strace", "-f", "--seccomp-bpf", "-o", trace, "-P", blocks[0], "-e", "trace=fsync,fdatasync"}
	s := serve(t, data, watch...)
	for n := 1; n <= 10; n++ {
		outcome, err := nodetest.Send(t.Context(), s.conn, "shop", nodetest.Event(schema.EventServerStart, "{}"))
		require.NoError(t, err)
		require.Equal(t, schema.Allow, outcome.Decision)
		syncs, err := os.ReadFile(trace)
		require.NoError(t, err)
		require.GreaterOrEqual(t, strings.Count(string(syncs), "sync("), n, "answer "+strconv.Itoa(n))
	}
	require.NoError(t, syscall.Kill(-s.Process.Pid, syscall.SIGKILL))
	_ = s.Wait()

	s = serve(t, data, append(watch, "-e", "inject=fsync,fdatasync:error=EIO")...)
	e := nodetest.Event(schema.EventServerStart, "{}")
	e.Timeout = 2 * time.Second
	outcome, err := nodetest.Send(t.Context(), s.conn, "shop", e)
	require.NoError(t, err)
	assert.Equal(t, schema.CodeAuditUnavailable, outcome.Code)
}
