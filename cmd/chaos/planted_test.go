package chaos

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func withObserver(config, file string) string {
	return config + fmt.Sprintf("observers:\n  - {name: archive, events: [tool.before], file: {path: %q}}\n", file)
}

// forger is a router whose log was edited.
type forger struct{ api.Transport }

func (f forger) Call(ctx context.Context, verb string, request []byte) ([]byte, error) {
	reply, err := f.Transport.Call(ctx, verb, request)
	return bytes.ReplaceAll(reply, []byte("terraform destroy"), []byte("terraform version")), err
}

// trial runs the load on one sound router until a call has been approved.
func trial(t *testing.T, config string) (gather func(through func(api.Transport) api.Transport) *evidence) {
	file := filepath.Join(t.TempDir(), "archive.jsonl")
	l := newLoad(t, nodetest.Start(t, withObserver(config, file)).AdminURL)
	for !slices.ContainsFunc(l.done, approved) {
		require.False(t, slices.ContainsFunc(l.round(), call.refused))
	}
	require.Eventually(t, func() bool { return len(readObserved(file)) == len(l.done) }, nodetest.Patience, 20*time.Millisecond)
	return func(through func(api.Transport) api.Transport) *evidence {
		e, err := l.gather(t.Context(), through(l.admin), nil, file)
		require.NoError(t, err)
		return e
	}
}

func approved(c call) bool { return c.final.Decision == schema.Approve }

func directly(router api.Transport) api.Transport { return router }

func broken(e *evidence) []string { return slices.Collect(maps.Keys(e.check())) }

func TestTheCheckerFindsPlantedFaults(t *testing.T) {
	t.Parallel()
	gather := trial(t, guards)
	require.Empty(t, gather(directly).check())

	for name, planted := range map[string]struct {
		claim string
		plant func(*evidence)
	}{
		"the journal loses a record without a trace": {nothingLost, func(e *evidence) {
			e.journal = slices.DeleteFunc(e.journal, func(r *schema.Record) bool { return r.ID == e.calls[0].id })
			for i, r := range e.journal {
				r.Sequence = uint64(i + 1)
			}
			e.observed = nil
		}},
		"an observer misses a record": {nothingLost, func(e *evidence) {
			for _, seen := range e.observed {
				delete(seen, slices.Max(slices.Collect(maps.Keys(seen))))
			}
		}},
		"a second call goes ahead on an approval": {approvedOnce, func(e *evidence) {
			first := e.calls[slices.IndexFunc(e.calls, approved)]
			e.calls = slices.Clone(e.calls)
			second := &e.calls[slices.IndexFunc(e.calls, func(c call) bool { return c.asks && c.id != first.id })]
			second.outcome, second.final = first.outcome, first.final
		}},
		"both approvers win": {approvedOnce, func(e *evidence) {
			e.accepted[e.calls[slices.IndexFunc(e.calls, approved)].outcome.Approval.ID] = []string{"approver-0", "approver-1"}
		}},
	} {
		e := gather(directly)
		planted.plant(e)
		assert.Equal(t, []string{planted.claim}, broken(e), name)
	}
	edited := gather(func(router api.Transport) api.Transport { return forger{router} })
	assert.Equal(t, []string{logVerifies}, broken(edited))
}

func TestTheCheckerFindsAGuardThatIsOff(t *testing.T) {
	t.Parallel()
	gather := trial(t, strings.Replace(guards, "service: limit", "service: limit\n    mode: shadow", 1))
	assert.Equal(t, []string{guardsHold}, broken(gather(directly)))
}
