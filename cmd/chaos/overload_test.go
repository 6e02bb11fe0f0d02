//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

const (
	floodFor = 15 * time.Second
	// modestRate is the calls a second of the key that must not suffer.
	modestRate = 10
)

// oneCore leaves the rest of the machine to the flood, whatever its size.
var oneCore = []string{"GOMAXPROCS=1"}

// during runs a flood beside a modest key, which must have every call judged.
// As soon as the flood has its answers, so must the key that flooded.
func during(t *testing.T, r *router, flooder, modest *sender, flood func() answers) (flooded answers, peak int) {
	var beside sync.WaitGroup
	var spared answers
	beside.Go(func() { spared = modest.offer(modestRate, floodFor) })
	flooded = flood()
	beside.Wait()
	after, peak := flooder.crowd(4, 0), r.mebibytes("VmHWM")
	fmt.Printf("flood:  %s\nmodest: %s\nafter:  %s\npeak:   %d MiB resident\n", flooded, spared, after, peak)

	assert.Equal(t, spared.sent, spared.count(judged), "the modest key suffered")
	assert.Equal(t, after.sent, after.count(judged), "the router has not recovered")
	assert.Positive(t, flooded.count(schema.CodeOverloaded))
	return flooded, peak
}

// tenfold measures how much a sender gets judged, and offers ten times that.
func tenfold(t *testing.T, r *router, flooder, modest *sender) {
	const probeFor = 3 * time.Second
	probe := flooder.crowd(64, probeFor)
	require.Equal(t, probe.sent, probe.count(judged), "callers who wait their turn were refused: %s", probe)
	capacity := probe.sent / int(probeFor.Seconds())
	fmt.Printf("capacity: %d a second\n", capacity)

	flooded, peak := during(t, r, flooder, modest, func() answers { return flooder.offer(10*capacity, floodFor) })
	assert.Greater(t, flooded.sent, 8*capacity*int(floodFor.Seconds()), "this machine cannot make the flood")
	assert.Equal(t, flooded.sent, flooded.count(judged)+flooded.count(schema.CodeOverloaded), "events were neither judged nor refused")
	// What matters is that a refusal does not wait in the queue, not how fast the machine is.
	assert.Less(t, quantile(flooded.took[schema.CodeOverloaded], 0.5), quantile(flooded.took[judged], 0.5)/2, "refusals are slow")
	assert.Greater(t, flooded.count(judged), capacity*int(floodFor.Seconds())/5, "the router does little but refuse")
	assert.Less(t, peak, 1024)
}

func TestOverloadOfTheRouter(t *testing.T) {
	r := startAlone(t, guards, oneCore)
	script := fmt.Sprintf(`{"command":%q}`, strings.Repeat("ls -l a|wc;", 100))
	tenfold(t, r, newSender(t, r, "flood", "Bash", script), newSender(t, r, "modest", "Bash", script))
}

func TestOverloadOfAHook(t *testing.T) {
	r := startAlone(t, guards, oneCore)
	client, err := subscribers.Connect(subscribers.Options{URL: issue(t, nodetest.Dial(t, r.adminURL()), "limit", api.RoleService).URL, Concurrency: 4})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	background(t, func(ctx context.Context) {
		assert.NoError(t, client.Serve(ctx, "limit", schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) {
			time.Sleep(20 * time.Millisecond)
			return schema.Verdict{}, nil
		})))
	})
	<-client.Ready("limit")
	tenfold(t, r, newSender(t, r, "flood", "pay", "{}"), newSender(t, r, "modest", "pay", "{}"))
}

func TestOverloadByTheLargestEvents(t *testing.T) {
	r := startAlone(t, guards, nil)
	const words = "lorem ipsum dolor "
	flooder := newSender(t, r, "flood", "Write", fmt.Sprintf(`{"content":%q}`, strings.Repeat(words, (schema.MaxEventSize-1024)/len(words))))
	flooded, peak := during(t, r, flooder, newSender(t, r, "modest", "Bash", `{"command":"ls"}`), func() answers { return flooder.crowd(120, floodFor) })
	assert.Positive(t, flooded.count(judged))
	assert.Less(t, peak, 2560)
}

func TestOverloadOfAQuota(t *testing.T) {
	const quota = 8
	r := startAlone(t, guards, oneCore, "--quota-mebibytes", fmt.Sprint(quota))
	flooder, modest := newSender(t, r, "flood", "Write", fmt.Sprintf(`{"content":%q}`, strings.Repeat("a ", 16<<10))), newSender(t, r, "modest", "Bash", `{"command":"ls"}`)
	before := sizeOf(t, r.data)
	flooded := flooder.offer(500, floodFor/3)
	grown := (sizeOf(t, r.data) - before) >> 20
	fmt.Printf("flood: %s\n%d MiB sent, %d MiB stored\n", flooded, flooded.sent*len(flooder.msg.Data)>>20, grown)

	assert.InDelta(t, quota<<20, flooded.count(judged)*len(flooder.msg.Data), 1<<20)
	assert.LessOrEqual(t, grown, 2*quota+2, "a record is stored in the journal and in the feed")
	assert.Equal(t, 1, modest.crowd(1, 0).count(judged))
}

func sizeOf(t *testing.T, dir string) (size int) {
	require.NoError(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, gone := entry.Info(); gone == nil {
			size += int(info.Size())
		}
		return nil
	}))
	return size
}
