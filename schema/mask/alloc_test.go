//go:build !race

package mask_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The race detector empties pools at random, hence the build constraint.
func TestNothingIsAllocatedWhenNothingIsFound(t *testing.T) {
	event := ordinaryEvent.With("near", `"token=$TOKEN 4111 1111 1111 1112 DE00370400440532013000 a@b https://example.com"`)
	assert.Zero(t, testing.AllocsPerRun(100, func() { everything.JSON(event) }))
}
