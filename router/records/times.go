package records

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookweir/hookweir/router/config"
)

// ParseSince reads a time as people give it: how long ago, a date, or a
// timestamp. Without an offset it is in now's zone. Nothing is the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	if ago, err := config.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2h, 7d, 2027-01-31 or 2027-01-31T09:00:00Z", text)
}

// ParseUntil is [ParseSince] for the end of a range, where a date means the end of that day.
func ParseUntil(text string, now time.Time) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, strings.TrimSpace(text), now.Location()); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	return ParseSince(text, now)
}
