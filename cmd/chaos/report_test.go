//go:build chaos && linux

package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// prove gives observers and the signer time to catch up, and then fails the test
// for each claim that does not hold. Stop the load first.
func (l *load) prove(signed []proof.Checkpoint, observers ...string) {
	e, err := l.gather(l.t.Context(), l.admin, signed, observers...)
	for deadline := time.Now().Add(patience); (err != nil || len(e.check()) > 0) && time.Now().Before(deadline); {
		time.Sleep(time.Second)
		e, err = l.gather(l.t.Context(), l.admin, signed, observers...)
	}
	require.NoError(l.t, err)

	granted := len(slices.DeleteFunc(slices.Clone(e.calls), func(c call) bool { return !approved(c) }))
	fmt.Printf("\nseed %d: %d calls, %d approved, %d records\n", *seed, len(e.calls), granted, len(e.journal))
	breaches := e.check()
	for _, claim := range []string{nothingLost, guardsHold, approvedOnce, logVerifies} {
		if found := breaches[claim]; assert.Empty(l.t, found[:min(len(found), 10)], "%d times it is not true that %s", len(found), claim) {
			fmt.Println("holds:", claim)
		}
	}
}

// quantile sorts values, and returns zero if there are none.
func quantile[T cmp.Ordered](values []T, q float64) (value T) {
	if slices.Sort(values); len(values) > 0 {
		value = values[int(q*float64(len(values)-1))]
	}
	return value
}
