package term

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgress(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, "Verifying")
	p.due = time.Time{}
	p.Update(1, 4)
	p.Clear()
	assert.Empty(t, out.String(), "a pipe gets none")

	p.width = 80
	p.Update(1, 4)
	p.Clear()
	p.Clear()
	assert.Equal(t, eraseLine+"Verifying: 1 of 4 (25%)"+eraseLine, out.String())
}
