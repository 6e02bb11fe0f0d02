package approvals

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	sweepEvery = 100 * time.Millisecond
	// claimLasts is how long other routers leave the recording to the one that began it.
	claimLasts = 3 * time.Second
	// keptFor is how long past its expiry a retry of the event still finds an approval.
	keptFor = time.Minute
)

// settle gives an approval its answer, unless it has one, and records it.
func (d *Desk) settle(ctx context.Context, s state, answer api.Resolution) error {
	if s.Answer != nil {
		return api.Errorf(api.Conflict, "approval %s is already settled: %s", s.Question.ID, s.Answer.Reason)
	}
	s.Answer = &answer
	err := d.record(context.WithoutCancel(ctx), s)
	if errors.Is(err, errChanged) {
		return api.Errorf(api.Conflict, "approval %s is already settled", s.Question.ID)
	}
	return err
}

// record takes an answer from stored to recorded. After a crash between the
// journal and the bucket the record is written again, with the same id.
func (d *Desk) record(ctx context.Context, s state) error {
	s.Claimed = time.Now().UTC()
	if err := d.save(ctx, &s); err != nil {
		return err
	}
	q, answer := s.Question, s.Answer
	e := schema.NewNotice(schema.ApprovalResolved{
		ApprovalID: q.ID, Event: q.Event, ToolName: q.ToolName, ToolCallID: q.ToolCallID, By: answer.By, Via: answer.Via, Note: answer.Note,
	})
	e.ID, e.Agent, e.Caller, e.Session, e.Run, e.Cause = "resolved-"+q.ID, q.Agent, q.Caller, q.Session, q.Run, q.EventID
	outcome := schema.Outcome{Decision: answer.Decision, Reason: answer.Reason, Hook: q.Hook, Approval: &schema.Approval{ID: q.ID, Expires: q.Expires}}
	if err := d.notice(ctx, e, outcome); err != nil {
		return err
	}
	if err := d.arguments.erase(ctx, q.ID); err != nil {
		d.log.Warn("an approval's arguments will be erased later", "approval", q.ID, "error", err)
	}
	s.Recorded = true
	if err := d.save(ctx, &s); !errors.Is(err, errChanged) { // if it has changed, another router took over
		return err
	}
	return nil
}

// forget removes an approval, but not a later one with the same id.
func (d *Desk) forget(ctx context.Context, s state) error {
	id := s.Question.ID
	stream, err := d.js.Stream(ctx, "KV_"+bucket)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+bucket+"."+id), jetstream.WithPurgeSequence(s.revision+1))
	}
	if err == nil {
		d.drop(s)
	}
	return err
}

func (d *Desk) drop(s state) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e := d.known[s.Question.ID]; e != nil && e.revision == s.revision {
		delete(d.known, s.Question.ID)
	}
}

// Run follows the other routers, expires approvals, and finishes those that
// were left half done, until ctx ends or something fails.
func (d *Desk) Run(ctx context.Context) error {
	watcher, err := d.states.WatchAll(ctx)
	if err != nil {
		return err
	}
	defer watcher.Stop() //nolint:errcheck // it fails only once it has stopped
	sweep, tidy := time.Tick(sweepEvery), time.Tick(keptFor/2)
	var strays []string
	for {
		select {
		case <-ctx.Done():
			return nil
		case stored, watching := <-watcher.Updates():
			if !watching {
				return errors.New("the watch on approvals ended")
			}
			err = d.see(stored)
		case <-sweep:
			err = d.sweep(ctx)
		case <-tidy:
			strays, err = d.eraseStrays(ctx, strays)
		}
		if err != nil {
			return err
		}
	}
}

func (d *Desk) catchUp(ctx context.Context) error {
	watcher, err := d.states.WatchAll(ctx)
	if err != nil {
		return err
	}
	for stored := range watcher.Updates() {
		if err = d.see(stored); stored == nil || err != nil {
			break
		}
	}
	return errors.Join(err, watcher.Stop())
}

func (d *Desk) see(stored jetstream.KeyValueEntry) error {
	if stored == nil || stored.Operation() != jetstream.KeyValuePut {
		return nil
	}
	s, err := decode(stored)
	if err == nil {
		d.remember(s)
	}
	return err
}

func (d *Desk) sweep(ctx context.Context) error {
	now := time.Now()
	for _, s := range d.where(func(s *state) bool { return now.After(s.due()) }) {
		if s.Answer == nil {
			s.Answer = &api.Resolution{Decision: schema.Deny, Reason: "Nobody answered the approval before it expired.", Via: "expiry"}
		}
		finish := d.record
		if s.Recorded {
			finish = d.forget
		}
		err := finish(ctx, s)
		if errors.Is(err, errChanged) { // another router was first, or abandoned it
			if _, err = d.load(ctx, s.Question.ID); err != nil && api.ErrorOf(err).Status == api.NotFound {
				d.drop(s)
				continue
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// due returns when the approval next needs a router's attention.
func (s *state) due() time.Time {
	switch {
	case s.Answer == nil:
		return s.Question.Expires
	case !s.Recorded:
		return s.Claimed.Add(claimLasts)
	case s.Claimed.After(s.Question.Expires):
		return s.Claimed.Add(keptFor)
	default:
		return s.Question.Expires.Add(keptFor)
	}
}

// eraseStrays erases arguments that a crash left without an open approval. They
// are stored just before theirs, so only those seen twice in a row count.
func (d *Desk) eraseStrays(ctx context.Context, suspects []string) (strays []string, err error) {
	ids, err := d.arguments.ids(ctx)
	open := map[string]bool{}
	for _, s := range d.where(func(s *state) bool { return s.Answer == nil }) {
		open[s.Question.ID] = true
	}
	for _, id := range ids {
		if !open[id] && slices.Contains(suspects, id) {
			err = errors.Join(err, d.arguments.erase(ctx, id))
		} else if !open[id] {
			strays = append(strays, id)
		}
	}
	return strays, err
}
