package intake

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func fill(b *Budget, name string, size int) (taken int) {
	for b.Take(name, size) {
		taken++
	}
	return taken
}

func TestFloodsLeaveRoomForOthers(t *testing.T) {
	for _, size := range []int{1, 8 << 20} {
		b := &Budget{Total: 128 << 20}
		assert.Equal(t, 96<<20, fill(b, "first", size)*max(size, leastCost))
		for i := range 5 {
			fill(b, fmt.Sprint("flood-", i), size)
			assert.LessOrEqual(t, b.used, b.Total)
		}
		assert.True(t, b.Take("modest", 1000))
	}
}

// queue is a server that finishes one request a millisecond, in order, on a clock of its own.
type queue struct {
	Budget
	now     time.Time
	waiting []request
	away    time.Duration // after its turn, a request holds its place for this long
	leaving []request
	refused map[string]int
	longest time.Duration
}

type request struct {
	name       string
	came, done time.Time
}

func newQueue() *queue {
	return &queue{Budget: Budget{Total: 128 << 20, Pace: Pace{Tolerated: time.Second, Target: time.Second, Least: 128}}, now: time.Unix(1, 0)}
}

func (q *queue) offer(name string, count int) {
	for range count {
		if q.Take(name, 1) {
			q.waiting = append(q.waiting, request{name: name, came: q.now})
		} else {
			q.refused[name]++
		}
	}
}

func (q *queue) run(seconds int, each func(millisecond int)) {
	q.refused, q.longest = map[string]int{}, 0
	for i := range seconds * 1000 {
		each(i)
		if q.now = q.now.Add(time.Millisecond); len(q.waiting) > 0 {
			q.waiting[0].done = q.now
			q.leaving, q.waiting = append(q.leaving, q.waiting[0]), q.waiting[1:]
		}
		for ; len(q.leaving) > 0 && q.now.Sub(q.leaving[0].done) >= q.away; q.leaving = q.leaving[1:] {
			r := q.leaving[0]
			q.longest = max(q.longest, r.done.Sub(r.came))
			q.Finish(r.name, 1, q.now, Took{Waited: r.done.Sub(r.came), Away: q.away})
		}
	}
}

func TestTenfoldLoadKeepsTheQueueShortAndSparesModestNames(t *testing.T) {
	for _, away := range []time.Duration{0, 3 * time.Second} {
		q := newQueue()
		q.away = away
		flood := func(i int) {
			if q.offer("flood", 10); i%20 == 0 {
				q.offer("modest", 1)
			}
		}
		q.run(20, flood)
		assert.Zero(t, q.refused["modest"])

		q.run(10, flood)
		assert.Zero(t, q.refused["modest"])
		assert.LessOrEqual(t, q.longest, 1100*time.Millisecond)
		assert.InDelta(t, 90_500, q.refused["flood"], 1000, "the server stays busy")

		q.run(5, func(int) {})
		q.run(1, func(i int) {
			if i == 0 {
				q.offer("flood", 5000)
			}
		})
		assert.Empty(t, q.refused, "the limit is gone with the queue")
	}
}

func TestCallersWhoWaitForTheirAnswersAreNeverRefused(t *testing.T) {
	q := newQueue()
	q.run(60, func(i int) {
		if i%10_000 == 9000 {
			q.now = q.now.Add(4 * time.Second) // an election
		}
		q.offer("bench", 300-q.count)
	})
	assert.Empty(t, q.refused)
}

// hookPace is for a timeout of five seconds.
var hookPace = Pace{Tolerated: 50 * time.Millisecond, Target: 3300 * time.Millisecond, Least: 16}

func TestAQueueIsCutShortBeforeAnyCallTimesOut(t *testing.T) {
	q := newQueue()
	q.Pace = hookPace
	q.run(20, func(i int) {
		if q.offer("flood", 10); i%20 == 0 {
			q.offer("modest", 1)
		}
	})
	assert.Zero(t, q.refused["modest"])
	assert.Less(t, q.longest, 4*time.Second)
}

// A hook that takes its time, but over any number of calls at once, has no queue.
func TestSlownessIsNoQueue(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond, latency [2]int // before and after a change, the latter in milliseconds
	}{
		"the load leaps":      {[2]int{10, 1000}, [2]int{1000, 1000}},
		"the hook slows down": {[2]int{100, 100}, [2]int{20, 2000}},
		"it is always slow":   {[2]int{100, 100}, [2]int{4500, 4500}},
	} {
		b, refused := &Budget{Total: 128 << 20, Pace: hookPace}, 0
		due := map[int][]time.Duration{}
		for i := range 30_000 {
			phase := min(i/10_000, 1)
			for _, waited := range due[i] {
				b.Finish("shop", 1, time.UnixMilli(int64(i)), Took{Waited: waited})
			}
			switch latency := c.latency[phase]; {
			case i%(1000/c.perSecond[phase]) != 0:
			case b.Take("shop", 1):
				due[i+latency] = append(due[i+latency], time.Duration(latency)*time.Millisecond)
			default:
				refused++
			}
		}
		assert.Zero(t, refused, name)
	}
}
