package lease_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/lease"
	"github.com/hookweir/hookweir/router/store/storetest"
)

func TestRoutersTakeTurns(t *testing.T) {
	t.Parallel()
	connect := storetest.Server(t)
	var working, turns atomic.Int32
	var routers sync.WaitGroup
	for range 5 {
		l := lease.New(connect(), "the job's name")
		routers.Go(func() {
			assert.NoError(t, l.Do(t.Context(), func(context.Context) error {
				assert.EqualValues(t, 1, working.Add(1))
				time.Sleep(50 * time.Millisecond) // room for another to barge in
				turns.Add(1)
				working.Add(-1)
				return nil
			}))
		})
	}
	routers.Wait()
	assert.EqualValues(t, 5, turns.Load())
}

func TestAStoppedHolderGivesTheLeaseUp(t *testing.T) {
	t.Parallel()
	s := storetest.Start(t)
	ctx, stop := context.WithCancel(t.Context())
	require.NoError(t, lease.New(s, "job").Do(ctx, func(context.Context) error { stop(); return nil }))

	bucket, err := s.JS.KeyValue(t.Context(), "HOOKS_LEASES")
	require.NoError(t, err)
	entry, err := bucket.Get(t.Context(), "job")
	require.NoError(t, err)
	assert.Empty(t, entry.Value(), "so nobody has to wait it out")
}

func TestAHolderThatIsCutOffStopsAndIsReplaced(t *testing.T) {
	t.Parallel()
	connect := storetest.Server(t)
	first, holds, ended := connect(), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- lease.New(first, "job").Do(t.Context(), func(ctx context.Context) error {
			close(holds)
			<-ctx.Done()
			return nil
		})
	}()
	<-holds

	// While the holder renews, another waits for longer than it would for a dead one.
	second := lease.New(connect(), "job")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	require.ErrorIs(t, second.Do(ctx, func(context.Context) error { return nil }), context.DeadlineExceeded)

	first.JS.Conn().Close()
	require.NoError(t, second.Do(t.Context(), func(context.Context) error { return nil }))
	assert.ErrorIs(t, <-ended, lease.ErrLost)
}
