package console

import (
	"errors"
	"slices"
	"time"

	"github.com/hookweir/hookweir/cmd/internal/trial"
	"github.com/hookweir/hookweir/cmd/internal/whatif"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	listedChanges = 50
	previewTime   = 20 * time.Second
)

// reaches are the numbers of records that a preview may go back.
var reaches = []uint64{2_000, 20_000, 200_000}

func (c *Console) parse(d draft) (*config.Config, error) {
	cfg, err := config.Parse([]byte(d.Text), d.File)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	return cfg, c.Protect(cfg)
}

// tests is how a draft fared in its own tests.
type tests struct {
	Passed, Skipped int
	Failed          []trial.Result
}

// test calls nothing outside: a draft must not act before it is published.
func (c *Console) test(v *visit, cfg *config.Config) (*tests, error) {
	results, err := trial.Run(v.ctx, cfg, func(h *config.Hook) (schema.Handler, error) {
		if !h.Instant() {
			return nil, nil
		}
		return c.Actions(h)
	})
	t := new(tests)
	for _, result := range results {
		switch result.Status {
		case trial.Passed:
			t.Passed++
		case trial.Skipped:
			t.Skipped++
		case trial.Failed:
			t.Failed = append(t.Failed, result)
		}
	}
	return t, err
}

// preview is what a draft would have made of the newest records.
type preview struct {
	whatif.Summary
	Changes  []whatif.Change // the newest, newest first
	Unlisted int
	Reach    uint64
	Reaches  []uint64
	CutShort bool
}

var errOutOfTime = errors.New("out of time")

func (c *Console) preview(v *visit, cfg *config.Config) (*preview, error) {
	p := &preview{Reaches: reaches, Reach: reaches[max(slices.Index(reaches, v.number("reach")), 0)]}
	// A page past the end holds only the number of the newest record.
	tip, err := api.ReadRecords.Call(v.ctx, v.router, api.Query{From: 1 << 62})
	if err != nil {
		return nil, err
	}
	began, newest := time.Now(), api.Query{From: tip.Last + 1 - min(p.Reach, tip.Last), To: tip.Last}
	p.Summary, err = whatif.Run(v.ctx, v.router, newest, whatif.Draft{Config: cfg, Actions: c.Actions}, func(changes []whatif.Change, so whatif.Summary) error {
		for _, change := range changes {
			change.Was.Value, change.Now.Value = "", "" // not shown, and may be large
			p.Changes = append(p.Changes, change)
		}
		extra := max(len(p.Changes)-listedChanges, 0)
		if p.Changes, p.Unlisted = slices.Delete(p.Changes, 0, extra), p.Unlisted+extra; time.Since(began) > previewTime && so.Next <= tip.Last {
			return errOutOfTime
		}
		return nil
	})
	slices.Reverse(p.Changes)
	if p.CutShort = errors.Is(err, errOutOfTime); p.CutShort {
		return p, nil
	}
	return p, err
}
