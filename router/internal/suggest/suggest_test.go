package suggest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/router/internal/suggest"
)

func TestNearest(t *testing.T) {
	valid := []string{"name", "events", "timeout", "onFailure", "when"}
	for word, want := range map[string]string{
		"event": "events", "on_failure": "onFailure", "TIMEOUT": "timeout", "timeoutSeconds": "timeout", "wxen": "when", "ｗｈｅｎ": "", "banana": "", "": "",
	} {
		assert.Equal(t, want, suggest.Nearest(word, valid), word)
	}
}

func TestSlip(t *testing.T) {
	assert.True(t, suggest.Slip("user_ID", "userId"))
	assert.True(t, suggest.Slip("chanel", "channel"))
	assert.False(t, suggest.Slip("agentType", "agentName"))
	assert.False(t, suggest.Slip("cmd", "cwd"))
}
