// Package quota limits what one key may add to the journal: by fixed rates if
// an operator sets any, and by a fair share of a disk that is nearly full.
package quota

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
)

const (
	// overhead is about what a record adds to its event, and all that a refusal takes.
	overhead = 512
	// burst is how many seconds' worth of events a key may send at once.
	burst = 10
	day   = 24 * time.Hour
)

// Limit names one of a key's quotas.
type Limit string

// The limits.
const (
	Disk   Limit = "disk"
	Events Limit = "events"
	Bytes  Limit = "bytes"
)

// Keeper keeps each key's account. Its zero value admits everything.
type Keeper struct {
	EventsPerSecond int // 0 for no limit
	BytesPerDay     int // 0 for no limit
	// Scarce returns the bytes that are left on the disk, if they are few.
	Scarce func() (left int64, scarce bool)
	// Refused, if set, is told of each refusal.
	Refused func(Limit)

	mu       sync.Mutex
	accounts map[string]*account
	halved   time.Time
}

type account struct {
	events, bytes *rate.Limiter
	taken         int64 // of the disk, while it was nearly full
	last          time.Time
}

// Charge counts a request of that size against a key, or returns why it cannot.
func (k *Keeper) Charge(key string, size int, now time.Time) *schema.Fault {
	left, scarce := int64(0), false
	if k.Scarce != nil {
		left, scarce = k.Scarce()
	}
	if !scarce && k.EventsPerSecond == 0 && k.BytesPerDay == 0 {
		return nil
	}
	size += overhead
	k.mu.Lock()
	defer k.mu.Unlock()
	a := k.account(key, now)
	switch {
	// So one key gets half of what was left, and the next half of the rest.
	case scarce && a.taken > 0 && a.taken+store.Copies*int64(size) > left:
		return k.refuse(Disk, schema.CodeAuditUnavailable, `the router's disk is nearly full, and this key has used its share of it: free some space, or run "hookweir audit prune"`)
	case !a.events.AllowN(a.last, 1):
		return k.refuse(Events, schema.CodeOverloaded, "this key is over its quota of %d events a second", k.EventsPerSecond)
	case !a.bytes.AllowN(a.last, size):
		return k.refuse(Bytes, schema.CodeOverloaded, "this key is over its quota of %d MiB a day", k.BytesPerDay>>20)
	case scarce:
		a.taken += store.Copies * int64(size)
	}
	return nil
}

func (k *Keeper) refuse(limit Limit, code schema.Code, format string, args ...any) *schema.Fault {
	if k.Refused != nil {
		k.Refused(limit)
	}
	return schema.Faultf(code, format, args...)
}

func (k *Keeper) account(key string, now time.Time) *account {
	if now.Sub(k.halved) > day { // the past fades, and keys that are gone are forgotten
		k.halved = now
		for name, a := range k.accounts {
			if a.taken /= 2; now.Sub(a.last) > day {
				delete(k.accounts, name)
			}
		}
	}
	a := k.accounts[key]
	if a == nil {
		a = &account{events: limiter(burst*k.EventsPerSecond, burst*time.Second), bytes: limiter(k.BytesPerDay, day)}
		if k.accounts == nil {
			k.accounts = map[string]*account{}
		}
		k.accounts[key] = a
	}
	if now.After(a.last) { // requests overtake one another, and a limiter would count the time twice
		a.last = now
	}
	return a
}

func limiter(amount int, per time.Duration) *rate.Limiter {
	if amount == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(float64(amount)/per.Seconds()), amount)
}
