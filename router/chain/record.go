package chain

import (
	"slices"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// Record returns what the journal keeps of a judgement.
func (c *Chain) Record(j Judgement, received time.Time) *schema.Record {
	kept, ruling := j.Final, j.Ruling
	if kept.Name == schema.EventToolBefore {
		kept = j.Sent // what an agent tried to do is the point of the trail
	}
	omitted := slices.ContainsFunc(c.Config.Record.Omit, func(name schema.Name) bool { return name.Covers(kept.Name) })
	switch unchecked := j.unchecked && kept.Name != schema.EventToolBefore; {
	case !omitted && !unchecked || j.Final.Target() == "":
	case omitted:
		kept, ruling.Value, ruling.Omitted = kept.WithTarget(""), "", schema.Digest([]byte(j.Final.Target()))
	default:
		kept, ruling.Value, ruling.Omitted = kept.WithTarget(""), "", "unchecked"
	}
	return c.Mask(kept, ruling, received)
}

// Mask returns the record of an event with every string masked that came from
// outside. Our own names and times are left alone, whatever a user's pattern matches.
func (c *Chain) Mask(e *schema.Event, ruling schema.Ruling, received time.Time) *schema.Record {
	p := c.plan(e.Agent)
	masker, masked := p.masker, *e
	masked.Data = masker.JSON(e.Data)
	ruling.Value = masker.JSON(ruling.Value)
	if p.redacts && e.Name == schema.EventToolBefore { // the arguments as sent may hold a card as a number
		masked = *masked.WithTarget(masker.WithNumbers().JSON(masked.Target()))
	}
	ruling.Context, ruling.Steps = slices.Clone(ruling.Context), slices.Clone(ruling.Steps)

	for _, text := range []*string{&masked.ID, &masked.Source, &masked.Session, &masked.Run, &masked.Traceparent, &masked.Cause, &ruling.Reason} {
		*text = masker.Text(*text)
	}
	for i, text := range ruling.Context {
		ruling.Context[i] = masker.Text(text)
	}
	for i, step := range ruling.Steps {
		ruling.Steps[i].Reason = masker.Text(step.Reason)
	}
	if ruling.Reported {
		ruling.Hook, ruling.Code = masker.Text(ruling.Hook), schema.Code(masker.Text(string(ruling.Code)))
	}
	if len(e.Extensions) > 0 {
		masked.Extensions = map[string]schema.JSON{}
		for name, value := range e.Extensions {
			// As a member, since the name may be what shows it to be a secret.
			masked.Extensions[name] = masker.JSON(schema.JSON("{}").With(name, value)).Get(name)
		}
	}
	return schema.NewRecord(&masked, ruling, received)
}
