package subscribers

import (
	"errors"
	"time"
)

// RetryError is an observer's error together with what to do about it.
type RetryError struct {
	Err   error
	After time.Duration // the least time to wait before the next attempt
	Never bool          // there is no use in another attempt
}

func (e *RetryError) Error() string { return e.Err.Error() }

func (e *RetryError) Unwrap() error { return e.Err }

// RetryAfter marks an observer's error so that the next attempt waits for at
// least d, up to an hour. A nil error stays nil.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &RetryError{Err: err, After: d}
}

// Permanent marks an observer's error so that the record becomes a dead letter
// at once. A nil error stays nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &RetryError{Err: err, Never: true}
}

const (
	maxBackoff    = time.Minute
	maxRetryAfter = time.Hour
)

// retryDelay returns how long to wait after an attempt, counted from 1, that
// failed with err, and false if there should be no other.
func retryDelay(err error, attempt int, first time.Duration) (time.Duration, bool) {
	delay := first
	for ; attempt > 1 && delay < maxBackoff; attempt-- {
		delay = min(2*delay, maxBackoff)
	}
	if advice, ok := errors.AsType[*RetryError](err); ok {
		return max(delay, min(advice.After, maxRetryAfter)), !advice.Never
	}
	return delay, true
}
