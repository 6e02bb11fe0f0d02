package rule_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/rule"
)

func TestRuleGivesItsVerdict(t *testing.T) {
	want := schema.Deny.Because("Closed today.")
	got, err := rule.New(want)(t.Context(), &schema.Event{})
	require.NoError(t, err)
	require.Equal(t, want, got)
}
