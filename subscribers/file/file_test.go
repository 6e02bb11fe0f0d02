package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

func record(sequence int) *schema.Record {
	e := schema.Event{ID: "e", Source: "/shop", Name: schema.EventPromptSubmit, Agent: "shop", Data: `{"prompt":"a\nb"}`}
	return &schema.Record{Event: e, Sequence: uint64(sequence), Decision: schema.Allow}
}

func line(sequence int) string { return string(record(sequence).Encode()) + "\n" }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func start(t *testing.T, parts ...string) (path string, observe schema.Observer) {
	path = filepath.Join(t.TempDir(), filepath.Join(parts...), "records.jsonl")
	observe, err := Observer(path)
	require.NoError(t, err)
	return path, observe
}

func TestTheFileIsMadeWithTheFirstRecordAndIsPrivate(t *testing.T) {
	path, observe := start(t, "new", "dir")
	assert.NoDirExists(t, filepath.Dir(path))
	require.NoError(t, observe(t.Context(), record(1)))
	require.NoError(t, observe(t.Context(), record(2)))
	assert.Equal(t, line(1)+line(2), read(t, path))
	if runtime.GOOS != "windows" {
		for _, made := range []string{path, filepath.Dir(path)} {
			info, err := os.Stat(made)
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077, made)
		}
	}
}

func TestATornLineDoesNotSpoilTheNext(t *testing.T) {
	path, observe := start(t)
	require.NoError(t, os.WriteFile(path, []byte(`{"torn`), 0o600))
	require.NoError(t, observe(t.Context(), record(1)))
	assert.Equal(t, `{"torn`+"\n"+line(1), read(t, path))

	require.NoError(t, os.Truncate(path, 0))
	require.NoError(t, observe(t.Context(), record(2)))
	assert.Equal(t, line(2), read(t, path))
}

func TestRotationLosesNothing(t *testing.T) {
	const writers, each = 8, 20
	path, observe := start(t)
	var deliveries sync.WaitGroup
	for writer := range writers {
		deliveries.Go(func() {
			for i := range each {
				assert.NoError(t, observe(t.Context(), record(1+writer*each+i)))
			}
		})
	}
	// Like a rotation that compresses: what is written after the read is gone.
	var kept string
	for i := range each {
		require.NoError(t, observe(t.Context(), record(1)))
		if rotated := fmt.Sprint(path, i); os.Rename(path, rotated) == nil {
			kept += read(t, rotated)
		}
	}
	deliveries.Wait()
	require.NoError(t, observe(t.Context(), record(1)))
	kept += read(t, path)
	for sequence := 1; sequence <= writers*each; sequence++ {
		assert.True(t, strings.Contains(kept, line(sequence)), sequence)
	}
}

func TestWaitingRecordsShareOneWriteAndItsError(t *testing.T) {
	writes, results := make(chan string), make(chan error)
	l := &log{write: func(lines []byte) error {
		writes <- string(lines)
		return <-results
	}}
	first := l.join([]byte("a"))
	assert.Equal(t, "a\n", <-writes)
	second, third := l.join([]byte("b")), l.join([]byte("c"))
	results <- nil
	<-first.done
	require.NoError(t, first.err)

	assert.Equal(t, "b\nc\n", <-writes)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, l.observe(cancelled, record(1)), context.Canceled, "not acknowledged before it is written")
	full := errors.New("disk full")
	results <- full
	<-third.done
	assert.Equal(t, []error{full, full}, []error{second.err, third.err})
	assert.Equal(t, line(1), <-writes)
	results <- nil
}

func TestBadPaths(t *testing.T) {
	_, err := Observer("")
	require.ErrorContains(t, err, "empty")
	_, err = Observer(t.TempDir())
	require.ErrorContains(t, err, "not a regular file")

	path, observe := start(t)
	require.NoError(t, os.Mkdir(path, 0o700))
	require.ErrorContains(t, observe(t.Context(), record(1)), path)
	require.NoError(t, os.Remove(path))
	require.NoError(t, observe(t.Context(), record(1)))
}
