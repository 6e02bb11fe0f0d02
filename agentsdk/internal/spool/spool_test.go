package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newSpool(t *testing.T) Spool {
	return Spool{Dir: filepath.Join(t.TempDir(), "spool"), MaxEntries: 100, MaxBytes: 1000}
}

func put(s Spool, n int) error {
	return s.Put(time.Unix(int64(n), 0), strconv.Itoa(n), []byte(strconv.Itoa(n)))
}

func drain(t *testing.T, s Spool) (entries []string) {
	assert.NoError(t, s.Drain(t.Context(), func(entry []byte) error {
		entries = append(entries, string(entry))
		return nil
	}))
	return entries
}

func TestDrainsOldestFirstAndOnce(t *testing.T) {
	s := newSpool(t)
	assert.Empty(t, drain(t, s))
	assert.NoDirExists(t, s.Dir)
	for _, n := range []int{10, 2, 10, 1} {
		require.NoError(t, put(s, n))
	}
	assert.Equal(t, []string{"1", "2", "10"}, drain(t, s))
	assert.Empty(t, drain(t, s))
}

func TestIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	s := newSpool(t)
	require.NoError(t, put(s, 1))
	paths, _ := filepath.Glob(filepath.Join(s.Dir, "*"))
	for _, path := range append(paths, s.Dir) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
	}
}

func TestAFullSpoolKeepsWhatItHas(t *testing.T) {
	s := newSpool(t)
	s.MaxEntries = 2
	require.NoError(t, put(s, 1))
	require.ErrorContains(t, s.Put(time.Now(), "big", make([]byte, s.MaxBytes)), "is full")
	require.NoError(t, put(s, 2))
	require.ErrorContains(t, put(s, 3), "is full")
	assert.Equal(t, []string{"1", "2"}, drain(t, s))
	assert.NoError(t, put(s, 3))
}

func TestAFailedEntryWaitsAndAHopelessOneStepsAside(t *testing.T) {
	s := newSpool(t)
	for n := range 3 {
		require.NoError(t, put(s, n))
	}
	down := errors.New("down")
	answers := map[string]error{"0": fmt.Errorf("%w: never", ErrUndeliverable), "2": down}
	require.ErrorIs(t, s.Drain(t.Context(), func(entry []byte) error { return answers[string(entry)] }), down)
	assert.Equal(t, []string{"2"}, drain(t, s))
	kept, _ := filepath.Glob(filepath.Join(s.Dir, "*"+setAside))
	assert.Len(t, kept, 1)
}

func TestLeavesOtherVersionsAndClearsHalfWrittenFiles(t *testing.T) {
	s := newSpool(t)
	require.NoError(t, os.MkdirAll(s.Dir, 0o700))
	newer, torn := filepath.Join(s.Dir, "1-aa-3.v2"), filepath.Join(s.Dir, "1-bb-3.tmp123")
	require.NoError(t, errors.Join(os.WriteFile(newer, nil, 0o600), os.WriteFile(torn, nil, 0o600)))
	require.NoError(t, put(s, 1))
	assert.Equal(t, []string{"1"}, drain(t, s))
	assert.FileExists(t, newer)
	assert.NoFileExists(t, torn)
}

// Each call opens its own lock files, so goroutines contend as processes do.
func TestManyWritersAndDrainersLoseAndRepeatNothing(t *testing.T) {
	s := newSpool(t)
	var want, got []string
	var mu sync.Mutex
	var wg sync.WaitGroup
	for n := range 24 {
		want = append(want, strconv.Itoa(n))
		wg.Go(func() {
			assert.NoError(t, put(s, n))
			entries := drain(t, s)
			mu.Lock()
			defer mu.Unlock()
			got = append(got, entries...)
		})
	}
	wg.Wait()
	assert.ElementsMatch(t, want, got)
}
