package agentsdk

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hookweir/hookweir/agentsdk/internal/spool"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/schema/mask"
)

const (
	maxSpoolEvents = 10_000
	maxSpoolBytes  = 256 << 20
	// courierPause comes before each delivery in the background, so that a
	// one-shot process is gone before the first.
	courierPause = time.Second
	// closeGrace is how long Close waits for a delivery in flight. One that is
	// cut off may be recorded twice.
	closeGrace = 250 * time.Millisecond
)

// spoolFor returns the spool of one key at one router, which no other shares.
func spoolFor(dir, identity string) (spool.Spool, error) {
	if dir == "" {
		data, err := bus.DataDir()
		if err != nil {
			return spool.Spool{}, err
		}
		dir = filepath.Join(data, "spool")
	}
	dir, err := filepath.Abs(dir) // an agent may change its directory
	return spool.Spool{Dir: filepath.Join(dir, identity), MaxEntries: maxSpoolEvents, MaxBytes: maxSpoolBytes}, err
}

// Spool stores an event on disk, with credentials masked, together with what
// the agent was told. A router later records it under that decision and runs no
// hook. Spooling an event that is there already changes nothing.
func (a *Agent) Spool(e *schema.Event, told schema.Outcome) error {
	if err := a.put(e, told); err != nil {
		return fmt.Errorf("spooling %s: %w", e.Name, err)
	}
	a.wakeCourier()
	return nil
}

func (a *Agent) put(e *schema.Event, told schema.Outcome) error {
	if a.spoolErr != nil {
		return a.spoolErr
	}
	e, err := acceptable(a.complete(e))
	if err != nil {
		return err
	}
	masker, err := mask.New(mask.Spec{Detect: []mask.Detector{mask.Secrets}})
	if err != nil {
		return err
	}
	// A router repeats the reported code, and these must stay its own to give.
	if unrecorded(told.Code) || told.Code == schema.CodeForbidden {
		told.Code, told.Reason = "", fmt.Sprintf("%s: %s", told.Code, told.Reason)
	}
	e = withReport(e, settle(reportOf(e), told))
	e.Agent, e.Timeout, e.Data = a.options.Agent, 0, masker.JSON(e.Data)
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	entry := e.Encode()
	if len(entry) > schema.MaxEventSize {
		return tooLarge(schema.MaxEventSize)
	}
	return a.spool.Put(e.Time, e.Source+" "+e.ID, entry)
}

// Flush delivers the spool, oldest first, and removes each event once a router
// has recorded it. One that the router refuses for good is kept in a .refused
// file. A long-lived agent flushes by itself; a one-shot process calls Flush,
// which costs one system call if nothing was ever spooled.
func (a *Agent) Flush(ctx context.Context) error { return a.flush(ctx, ctx) }

// flush starts no delivery after ctx ends, and abandons none until sending does.
func (a *Agent) flush(ctx, sending context.Context) error {
	if a.spoolErr != nil {
		return nil //nolint:nilerr // where there is no spool, nothing waits
	}
	if err := a.spool.Drain(ctx, func(entry []byte) error { return a.deliver(sending, entry) }); err != nil {
		return fmt.Errorf("delivering the spool: %w", err)
	}
	return nil
}

func (a *Agent) deliver(ctx context.Context, entry []byte) error {
	e, err := schema.ParseEvent(entry)
	if err != nil || !schema.ValidToken(e.Agent) || reportOf(e).Decision == "" {
		return fmt.Errorf("%w: the file is damaged", spool.ErrUndeliverable)
	}
	outcome, err := a.send(ctx, e.Agent, e)
	if fault, ok := errors.AsType[*schema.Fault](err); ok {
		outcome, err = fault.Outcome(), nil
	}
	switch {
	case err != nil:
		return faultOf(err)
	case refused(outcome.Code) && outcome.Code != reportOf(e).Code:
		return fmt.Errorf("%w: %s", spool.ErrUndeliverable, outcome.Reason)
	case unrecorded(outcome.Code):
		return schema.Faultf(outcome.Code, "%s", outcome.Reason)
	}
	return nil
}

func (a *Agent) wakeCourier() {
	select {
	case a.spooled <- struct{}{}:
	default:
	}
}

// flushUntil empties the spool whenever it may hold something.
func (a *Agent) flushUntil(life context.Context) {
	defer close(a.stopped)
	for {
		select {
		case <-a.spooled:
		case <-life.Done():
		}
		if !bus.Pause(life, courierPause) {
			return
		}
		err := a.flush(life, context.WithoutCancel(life))
		switch {
		case errors.Is(err, spool.ErrUndeliverable):
			a.options.Logger.Warn("a spooled event was set aside", "dir", a.spool.Dir)
		case err != nil:
			a.wakeCourier()
		}
	}
}
