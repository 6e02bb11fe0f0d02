package audit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

const childDir = "AUDIT_TEST_ROUTER"

func TestMain(m *testing.M) {
	dir := os.Getenv(childDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	n, err := node.Start(context.Background(), killable(dir))
	if err != nil {
		panic(err)
	}
	fmt.Println(n.AdminURL)
	_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or the test is
}

func killable(dir string) node.Options {
	o := node.Scratch(filepath.Join(dir, "data"))
	o.CheckpointFile = filepath.Join(dir, "checkpoints.jsonl")
	return o
}

func TestKillsWhileSealing(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	var seen []proof.Checkpoint
	for round := range 8 {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), t.Output()
		_, err := child.StdinPipe()
		require.NoError(t, err)
		out, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		var url string
		_, err = fmt.Fscanln(out, &url)
		require.NoError(t, err)

		conn := nodetest.Dial(t, url)
		ctx, stop := context.WithCancel(t.Context())
		var load sync.WaitGroup
		for range 4 {
			load.Go(func() {
				for ctx.Err() == nil {
					_, _ = nodetest.Send(ctx, conn, "shop", call("load"))
				}
			})
		}
		if round%2 == 0 { // otherwise the kill may meet a sealer that is still taking up its tree
			checkpoint, _, err := proof.Latest(ctx, conn)
			require.NoError(t, err)
			seen = append(seen, checkpoint)
		}
		time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond) // any point of the sealer's round
		require.NoError(t, child.Process.Kill())
		stop()
		require.Error(t, child.Wait())
		load.Wait()
		conn.Close()
	}
	b := start(t, "", func(o *node.Options) { *o = killable(dir) })
	b.seal("last")
	b.Restart()
	assert.Greater(t, b.sound(append(seen, readCheckpoints(t, b.CheckpointFile)...)...).Records, uint64(1))
}

// cutOff loses some seals, and the acknowledgements of others. Those are the two
// points at which a sealer can die with an effect, since a seal is its only write.
type cutOff struct {
	jetstream.JetStream
	writes int
}

func (c *cutOff) Publish(ctx context.Context, subject string, body []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if c.writes++; c.writes%3 == 1 {
		return nil, errors.New("cut off before the write")
	}
	ack, err := c.JetStream.Publish(ctx, subject, body, options...)
	if c.writes%3 == 2 {
		return nil, errors.New("cut off after the write")
	}
	return ack, err
}

func TestRivalSealersThatKeepFailing(t *testing.T) {
	b := start(t, "")
	var mu sync.Mutex
	var seen []proof.Checkpoint
	sink := func(_ context.Context, r *schema.Record) error {
		sent, err := proof.ReadCheckpoints(strings.NewReader(string(r.Encode())))
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, sent...)
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	var rivals sync.WaitGroup
	for range 3 {
		js := b.js()
		log, err := audit.Open(ctx, audit.Options{
			JS: &cutOff{JetStream: js}, Store: &store.Store{JS: js}, Journal: b.Journal, Sinks: map[string]schema.Observer{"test": sink},
			Logger: slog.New(slog.NewTextHandler(b, nil)),
		})
		require.NoError(t, err)
		rivals.Go(func() {
			for ctx.Err() == nil {
				_ = log.Seal(ctx)
			}
		})
	}
	b.eventually("many seals are made", func() bool {
		b.emit("one", "two")
		return b.stream(audit.Stream).CachedInfo().State.Msgs > 20
	})
	stop()
	rivals.Wait()
	require.NotEmpty(t, seen)
	assert.Equal(t, b.Journal.Tip().Record-1, b.sound(seen...).Records)
}
