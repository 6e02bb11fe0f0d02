package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// A chart has this many columns, each ten units wide, and is 100 units high.
const columns = 48

// charts sum up the agents' events among some records.
type charts struct {
	From, To                 time.Time
	Events, Allowed, Held    int // held is ask or continue
	Denied                   int
	Bars                     []bar
	MedianMs, SlowMs, PeakMs float64
	Median, Slow             string // the points of two lines
}

type bar struct {
	X, Y, Height float64
	Tone, Title  string
}

// hookTime is how long an event waited for its hooks, in milliseconds.
func hookTime(r *schema.Record) float64 {
	ruling, _ := r.Ruling() // without one, no hook ran
	if ruling.Reported {
		return 0
	}
	_, total := offsets(slices.DeleteFunc(ruling.Steps, func(s schema.Step) bool { return s.Shadow }))
	return total
}

func chartsOf(records []*schema.Record) *charts {
	events := slices.DeleteFunc(slices.Clone(records), func(r *schema.Record) bool { return r.Name.Spec() == nil || r.Name.Spec().Notice })
	if len(events) == 0 {
		return nil
	}
	byTime := func(a, b *schema.Record) int { return a.Received.Compare(b.Received) }
	c := &charts{Events: len(events), From: slices.MinFunc(events, byTime).Received, To: slices.MaxFunc(events, byTime).Received}
	width := c.To.Sub(c.From)/columns + 1
	var counts [columns][3]int
	var times [columns][]float64
	tallest := 0
	for _, r := range events {
		column, tone, sum := r.Received.Sub(c.From)/width, 1, &c.Held
		if r.Decision.GoesAhead() {
			tone, sum = 0, &c.Allowed
		} else if r.Decision == schema.Deny {
			tone, sum = 2, &c.Denied
		}
		*sum++
		counts[column][tone]++
		tallest = max(tallest, counts[column][0]+counts[column][1]+counts[column][2])
		if ms := hookTime(r); ms > 0 {
			times[column] = append(times[column], ms)
		}
	}
	for column, count := range counts {
		top := 100.0
		for tone, n := range count {
			if height := 100 * float64(n) / float64(tallest); n > 0 {
				top -= height
				title := fmt.Sprintf("%s: %d %s", c.Tick(c.From.Add(time.Duration(column)*width)), n, [...]string{"allowed", "held", "denied"}[tone])
				c.Bars = append(c.Bars, bar{float64(10*column + 1), top, height, [...]string{"good", "held", "bad"}[tone], title})
			}
		}
		c.PeakMs = max(c.PeakMs, quantile(times[column], 0.95))
	}
	all := slices.Concat(times[:]...)
	c.MedianMs, c.SlowMs = quantile(all, 0.5), quantile(all, 0.95)
	c.Median, c.Slow = c.line(times[:], 0.5), c.line(times[:], 0.95)
	return c
}

// Tick names a time on the axis, as finely as the charts' span calls for.
func (c *charts) Tick(t time.Time) string {
	if c.To.Sub(c.From) < 10*time.Second {
		return t.Local().Format("15:04:05.000")
	}
	return recent(t)
}

func (c *charts) line(times [][]float64, q float64) string {
	var points strings.Builder
	for column, ms := range times {
		if len(ms) > 0 { // each point twice, so that a lone one still shows
			y := 98 - 94*quantile(ms, q)/c.PeakMs
			fmt.Fprintf(&points, "%d,%.1f %d,%.1f ", 10*column+4, y, 10*column+6, y)
		}
	}
	return points.String()
}

func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(math.Ceil(q*float64(len(values))))-1]
}

// offsets returns when each step began and when the last ended, in
// milliseconds after the first began.
func offsets(steps []schema.Step) (starts []float64, total float64) {
	var first time.Time
	for _, step := range steps {
		if !step.Start.IsZero() && (first.IsZero() || step.Start.Before(first)) {
			first = step.Start
		}
	}
	for _, step := range steps {
		start := max(float64(step.Start.Sub(first))/float64(time.Millisecond), 0)
		starts, total = append(starts, start), max(total, start+step.DurationMs)
	}
	return starts, total
}
