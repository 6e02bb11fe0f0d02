package redact_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
	"github.com/hookweir/hookweir/subscribers/redact"
)

func TestOnlyTheTargetIsRewritten(t *testing.T) {
	hook, err := redact.New(mask.Spec{Detect: []mask.Detector{mask.Card, mask.Email}, Patterns: []string{`ACC-\d{8}`}})
	require.NoError(t, err)
	for _, c := range []struct {
		event      schema.Name
		data, want schema.JSON
	}{
		{schema.EventPromptSubmit, `{"prompt":"close ACC-12345678"}`, `"close [REDACTED]"`},
		{schema.EventToolAfter, `{"result":[{"card":4111111111111111,"total":9.50}]}`, `[{"card":"[REDACTED]","total":9.50}]`},
		{schema.EventToolAfter, `{"result":{"a@example.com":1,"b@example.com":2}}`, `{"[REDACTED]":1,"[REDACTED-2]":2}`},
		{schema.EventToolAfter, `{"arguments":{"to":"a@example.com"},"result":"sent"}`, ""},
		{schema.EventToolAfter, `{}`, ""},
		{schema.EventSessionEnd, `{"reason":"a@example.com"}`, ""},
	} {
		outcome, _ := schema.Terms{Rewrites: true}.Judge(t.Context(), hook, &schema.Event{Name: c.event, Data: c.data})
		assert.Equal(t, schema.Outcome{Decision: schema.Allow, Value: c.want}, outcome, c.data)
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	_, err := redact.New(mask.Spec{})
	require.ErrorContains(t, err, "needs a detector or a pattern")
	_, err = redact.New(mask.Spec{Patterns: []string{"("}})
	require.ErrorContains(t, err, "missing closing )")
}
