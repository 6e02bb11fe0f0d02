// Package backup copies the streams of a running router to one file, and from
// that file into an empty JetStream account.
//
// The file is a zip: a NATS snapshot of each stream, and a manifest with their digests.
package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

const (
	format       = 1
	manifestName = "hookweir-backup.json"
)

// Manifest describes a backup.
type Manifest struct {
	Format  int         `json:"format"`
	Made    time.Time   `json:"made"`
	Streams []Stream    `json:"streams"`
	Feed    schema.JSON `json:"feed"` // the relay's plan, from which it makes the feed anew
}

// Stream is one stream of a backup, as the NATS server described it.
type Stream struct {
	Name   string      `json:"name"`
	Config schema.JSON `json:"config"`
	State  schema.JSON `json:"state"`
	Digest []byte      `json:"sha256"`
}

func (s Stream) entry() string { return s.Name + ".snapshot" }

// Progress is told how many of a total are done.
type Progress func(done, total uint64)

// transient are the approvals that wait. Their arguments are not masked and
// must not outlive the answer, and a restored one could be answered twice.
var transient = []string{"KV_HOOKS_APPROVALS", "HOOKS_ARGUMENTS"}

// order is when a stream is copied. The router goes on writing, so each comes
// before those that it refers to: checkpoints name keys and records, the
// buckets name records, and records name revisions.
var order = map[string]int{"HOOKS_AUDIT": -1, schema.JournalStream: 1, "HOOKS_CONFIG": 2}

// Write writes a backup of the router that an admin is connected to.
func Write(ctx context.Context, w io.Writer, router *bus.Conn, progress Progress) (m Manifest, err error) {
	m = Manifest{Format: format, Made: time.Now().UTC()}
	if m.Feed, err = api.GetFeedPlan.Call(ctx, router, api.None{}); err != nil {
		return m, err
	}
	before, err := api.GetCheckpoint.Call(ctx, router, api.CheckpointQuery{Wait: true})
	if err != nil {
		return m, err
	}
	js, err := jetstream.New(router.Conn)
	if err != nil {
		return m, err
	}
	streams, err := ours(ctx, js)
	if err != nil {
		return m, err
	}
	streams = slices.DeleteFunc(streams, func(s *jetstream.StreamInfo) bool {
		return s.Config.Metadata[store.DerivedKey] != "" || slices.Contains(transient, s.Config.Name)
	})
	slices.SortStableFunc(streams, func(a, b *jetstream.StreamInfo) int { return cmp.Compare(order[a.Config.Name], order[b.Config.Name]) })

	archive, written := zip.NewWriter(w), &counter{progress: progress}
	for _, info := range streams {
		s := Stream{Name: info.Config.Name}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: s.entry(), Modified: m.Made}) // a snapshot is compressed already
		if err != nil {
			return m, err
		}
		digest := sha256.New()
		if err := snapshot(ctx, router.Conn, &s, io.MultiWriter(entry, digest, written)); err != nil {
			return m, fmt.Errorf("copying stream %s: %w", s.Name, err)
		}
		s.Digest = digest.Sum(nil)
		m.Streams = append(m.Streams, s)
	}
	// A prune in between could leave a journal that begins after the last checkpoint.
	if after, err := api.GetCheckpoint.Call(ctx, router, api.CheckpointQuery{}); err != nil || after.First != before.First {
		return m, cmp.Or(err, errors.New("the journal was pruned during the backup: try again"))
	}
	text, err := schema.ToJSON(m)
	if err != nil {
		return m, err
	}
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: manifestName, Modified: m.Made})
	if err == nil {
		_, err = io.WriteString(entry, string(text))
	}
	return m, cmp.Or(err, archive.Close())
}

// ours returns hookweir's streams, buckets included.
func ours(ctx context.Context, js jetstream.JetStream) (streams []*jetstream.StreamInfo, _ error) {
	list := js.ListStreams(ctx)
	for info := range list.Info() {
		if info.Config.Metadata[store.FormatKey] != "" {
			streams = append(streams, info)
		}
	}
	return streams, list.Err()
}

// counter reports the bytes that pass, in MiB.
type counter struct {
	progress     Progress
	bytes, total uint64
}

func (c *counter) Write(p []byte) (int, error) {
	if c.bytes += uint64(len(p)); c.progress != nil {
		c.progress(c.bytes>>20, c.total>>20)
	}
	return len(p), nil
}
