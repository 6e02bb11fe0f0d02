package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/relay"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
)

// Backup is a backup file that was found to be whole.
type Backup struct {
	Manifest
	archive *zip.ReadCloser
	bytes   uint64
}

// Open opens a backup, and reads all of it to see that it is undamaged.
func Open(path string) (*Backup, error) {
	archive, err := zip.OpenReader(path)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a hookweir backup, or is cut short: %w", path, err)
	}
	b := &Backup{archive: archive}
	if err := b.check(); err != nil {
		archive.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return b, nil
}

// Close closes the file.
func (b *Backup) Close() error { return b.archive.Close() }

func (b *Backup) check() error {
	var text bytes.Buffer
	err := b.read(manifestName, func(r io.Reader) error {
		_, err := text.ReadFrom(io.LimitReader(r, schema.MaxEventSize))
		return err
	})
	if err == nil {
		err = schema.JSON(text.Bytes()).Decode(&b.Manifest)
	}
	switch {
	case b.Format > format:
		return fmt.Errorf("has format %d, and this hookweir reads format %d: upgrade hookweir", b.Format, format)
	case err != nil:
		return fmt.Errorf("is not a hookweir backup, or is damaged: %w", err)
	}
	for _, s := range b.Streams {
		digest := sha256.New()
		err := b.read(s.entry(), func(r io.Reader) error {
			n, err := io.Copy(digest, r)
			b.bytes += uint64(n)
			return err
		})
		if err != nil || !bytes.Equal(digest.Sum(nil), s.Digest) {
			return fmt.Errorf("is damaged: its copy of %s is not as it was written", s.Name)
		}
	}
	return nil
}

func (b *Backup) read(name string, read func(io.Reader) error) error {
	entry, err := b.archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	return read(entry)
}

// Restore fills an account that has no journal, and that no router uses yet.
// After an error it removes what it made.
func (b *Backup) Restore(ctx context.Context, s *store.Store, progress Progress) error {
	existing, err := ours(ctx, s.JS)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(existing, func(s *jetstream.StreamInfo) bool { return s.Config.Name == schema.JournalStream }) {
		return fmt.Errorf("the NATS account already has a journal, %s: restore into an empty one", schema.JournalStream)
	}
	if err := empty(ctx, s.JS); err != nil { // of what a restore that was killed has left
		return err
	}
	if err := b.fill(ctx, s, progress); err != nil {
		return errors.Join(err, empty(context.WithoutCancel(ctx), s.JS))
	}
	return nil
}

func (b *Backup) fill(ctx context.Context, s *store.Store, progress Progress) error {
	sent := &counter{progress: progress, total: b.bytes}
	for _, stream := range b.Streams {
		err := b.read(stream.entry(), func(r io.Reader) error { return restore(ctx, s.JS.Conn(), stream, s.Replicas, io.TeeReader(r, sent)) })
		if err != nil {
			return fmt.Errorf("restoring stream %s: %w", stream.Name, err)
		}
	}
	state, err := s.State(ctx)
	if err == nil {
		_, err = state.Put(ctx, relay.PlanKey, []byte(b.Feed))
	}
	return err
}

func empty(ctx context.Context, js jetstream.JetStream) error {
	streams, err := ours(ctx, js)
	for _, s := range streams {
		err = errors.Join(err, js.DeleteStream(ctx, s.Config.Name))
	}
	return err
}
