package node

import (
	"context"
	"errors"
	"math"
	"time"
)

// QuotaOptions are the settings for overload, and for what one key may send.
type QuotaOptions struct {
	MaxQueueDelay  time.Duration `split_words:"true" desc:"answer overloaded to the busiest keys while every event waits longer than this, hooks aside (0: only when memory is short)"`
	QuotaRate      int           `split_words:"true" desc:"the events a second that each key may send to this router (default: no limit)"`
	QuotaMebibytes int           `split_words:"true" desc:"the MiB of events a day that each key may send to this router (default: no limit)"`
}

func (n *Node) startQuotas(context.Context) error {
	if n.MaxQueueDelay < 0 || n.QuotaRate < 0 || n.QuotaMebibytes < 0 {
		return errors.New("--max-queue-delay, --quota-rate and --quota-mebibytes cannot be negative")
	}
	n.Router.LimitDelay(n.MaxQueueDelay)
	const most = math.MaxInt >> 20 // so that nothing overflows
	n.Router.Quotas.EventsPerSecond, n.Router.Quotas.BytesPerDay = min(n.QuotaRate, most), min(n.QuotaMebibytes, most)<<20
	if n.disk != nil { // a cluster has none: its records are on other disks
		n.Router.Quotas.Scarce = n.disk.Scarce
	}
	return nil
}
