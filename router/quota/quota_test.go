package quota_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/router/quota"
	"github.com/hookweir/hookweir/schema"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func flood(k *quota.Keeper, key string, size int, now time.Time) (admitted int) {
	for admitted < 1e6 && k.Charge(key, size, now) == nil {
		admitted++
	}
	return admitted
}

func TestFixedRatesAreEachKeysOwn(t *testing.T) {
	k := &quota.Keeper{EventsPerSecond: 5}
	assert.Equal(t, 50, flood(k, "a", 100, noon))
	assert.Equal(t, 50, flood(k, "b", 100, noon))
	assert.Equal(t, 10, flood(k, "a", 100, noon.Add(2*time.Second)))
	assert.Zero(t, flood(k, "a", 100, noon), "time that has been counted")

	k = &quota.Keeper{BytesPerDay: 1 << 20}
	assert.Equal(t, 2048, flood(k, "a", 0, noon), "even an empty request leaves a record")
	assert.Equal(t, 1024, flood(k, "a", 0, noon.Add(12*time.Hour+time.Second)))
	assert.Equal(t, schema.Faultf(schema.CodeOverloaded, "this key is over its quota of 1 MiB a day"), k.Charge("a", 0, noon))
}

func TestAFloodTakesHalfOfANearlyFullDisk(t *testing.T) {
	const low, size, stored = 10 << 20, 512, 2048
	left := int64(100 << 20)
	k := &quota.Keeper{Scarce: func() (int64, bool) { return left, left <= low }}
	fill := func(key string, now time.Time) {
		for left > 0 && k.Charge(key, size, now) == nil {
			left -= stored
		}
	}
	fill("flood", noon)
	assert.InDelta(t, low/2, left, stored)
	assert.Equal(t, schema.CodeAuditUnavailable, k.Charge("flood", size, noon.Add(time.Hour)).Code)
	assert.Nil(t, k.Charge("modest", size, noon))

	left = 100 << 20
	assert.Nil(t, k.Charge("flood", size, noon), "after a prune")
}
