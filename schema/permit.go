package schema

import (
	"errors"
	"fmt"
	"slices"
)

// Permits says why the event does not allow the verdict, if it does not.
func (s *Spec) Permits(v Verdict) error {
	if err := v.Decision.check(); err != nil {
		return err
	}
	for _, use := range []struct {
		ability Ability
		used    bool
	}{
		{CanAsk, v.Decision == Ask},
		{CanApprove, v.Decision == Approve},
		{CanContinue, v.Decision == Continue},
		{CanContext, len(v.Context) > 0},
		{CanSuppress, v.SuppressOutput},
		{CanRecover, v.Recovery != nil},
	} {
		if use.used && !s.Can(use.ability) {
			return fmt.Errorf("%s does not allow %s", s.Name, use.ability)
		}
	}
	contextSize := 0
	for _, text := range v.Context {
		contextSize += len(text)
	}
	switch {
	case len(v.Reason) > MaxReasonSize:
		return fmt.Errorf("reason is longer than %d bytes", MaxReasonSize)
	case contextSize > MaxContextSize:
		return fmt.Errorf("context is longer than %d bytes", MaxContextSize)
	case v.Recovery != nil && !slices.Contains(RecoveryActions, v.Recovery.Action):
		return fmt.Errorf("recovery.action %s is not one of %v", quote(string(v.Recovery.Action)), RecoveryActions)
	case v.Recovery != nil && v.Recovery.Retries < 0:
		return errors.New("recovery.retries is negative")
	case !v.Rewrites():
		return nil
	case s.Target == "":
		return fmt.Errorf("%s has nothing to rewrite", s.Name)
	case !v.patches():
		return s.fits("value", v.Value)
	case v.Value.Kind() != Absent:
		return errors.New("give value or patch, not both")
	default: // a patched target is of its patch's kind
		return s.fits("patch", v.Patch)
	}
}

func (s *Spec) fits(key string, value JSON) error {
	field, _ := s.Field(s.Target)
	if err := field.check(value); err != nil {
		return fmt.Errorf("%s for %s %w", key, s.Target, err)
	}
	return nil
}

// Resolve checks a verdict against the event and returns it with a decision,
// with no patch, and with a value only if the target changes. The error is a
// [Fault].
func (v Verdict) Resolve(e *Event) (Verdict, error) {
	if err := e.Name.Spec().Permits(v); err != nil {
		return Verdict{}, Faultf(CodeInvalidVerdict, "%v", err)
	}
	value, err := v.rewritten(e)
	if err != nil {
		return Verdict{}, Faultf(CodeInvalidVerdict, "the rewrite: %v", err)
	}
	v.Value, v.Patch = value, ""
	if v.Decision == "" {
		v.Decision = Allow
	}
	return v, nil
}

func (v Verdict) rewritten(e *Event) (JSON, error) {
	if !v.Rewrites() {
		return "", nil
	}
	given := v.Value
	if v.patches() {
		given = v.Patch
	}
	// A handler in this process may have put any text in its verdict.
	value, err := parseJSON([]byte(given), MaxDepth-1)
	if err != nil {
		return "", err
	}
	target := e.Target()
	if v.patches() {
		value = target.Patched(value)
	}
	switch {
	case len(value) > MaxEventSize:
		return "", fmt.Errorf("larger than %d bytes", MaxEventSize)
	case value.Equal(target):
		return "", nil
	}
	return value, nil
}
