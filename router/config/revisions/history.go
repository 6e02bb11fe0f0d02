package revisions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	streamName      = "HOOKS_CONFIG"
	revisionSubject = "hooks.config.revision"
	// The server announces each stored revision here.
	storedSubject = "hooks.config.stored"

	format = 1
)

var errOvertaken = api.Errorf(api.Conflict, "another revision was published meanwhile; look at it, then try again")

// history is every revision ever published. A revision's number is its place
// in the stream, and its message is a line of JSON followed by its text.
type history struct {
	js     jetstream.JetStream
	stream jetstream.Stream
}

type heading struct {
	Format int `json:"format"`
	api.Revision
}

func openHistory(ctx context.Context, s *store.Store) (history, error) {
	stream, err := s.Stream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{revisionSubject}, Discard: jetstream.DiscardNew, DenyDelete: true, DenyPurge: true,
		RePublish: &jetstream.RePublish{Source: revisionSubject, Destination: storedSubject, HeadersOnly: true},
	})
	return history{s.JS, stream}, err
}

// newest returns the number of the last revision, or zero.
func (h history) newest(ctx context.Context) (uint64, error) {
	stream, err := h.js.Stream(ctx, streamName)
	if err != nil {
		return 0, fmt.Errorf("reading the config: %w", err)
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// current returns the last revision, or the zero one.
func (h history) current(ctx context.Context) (api.Revision, error) {
	number, err := h.newest(ctx)
	if err != nil || number == 0 {
		return api.Revision{}, err
	}
	return h.get(ctx, number)
}

func (h history) get(ctx context.Context, number uint64) (api.Revision, error) {
	msg, err := h.stream.GetMsg(ctx, number)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return api.Revision{}, api.Errorf(api.NotFound, "there is no revision %d", number)
	}
	if err != nil {
		return api.Revision{}, fmt.Errorf("reading revision %d: %w", number, err)
	}
	var stored heading
	line, text, _ := strings.Cut(string(msg.Data), "\n")
	switch err := schema.JSON(line).Decode(&stored); {
	case stored.Format > format:
		return api.Revision{}, fmt.Errorf("revision %d has format %d, and this hookweir reads format %d: upgrade hookweir", number, stored.Format, format)
	case err != nil || stored.Number != number || stored.Digest != schema.Digest([]byte(text)):
		return api.Revision{}, fmt.Errorf("revision %d of the config is damaged", number)
	}
	stored.Text = text
	return stored.Revision, nil
}

// add stores a revision, if the one before it is still the last.
func (h history) add(ctx context.Context, revision api.Revision) error {
	text := revision.Text
	revision.Text = ""
	line, err := schema.ToJSON(heading{format, revision})
	if err != nil {
		return err
	}
	_, err = h.js.Publish(ctx, revisionSubject, []byte(string(line)+"\n"+text), jetstream.WithExpectLastSequence(revision.Number-1))
	if err == nil {
		return nil
	}
	if newest, unknown := h.newest(ctx); unknown == nil && newest >= revision.Number {
		return errOvertaken
	}
	return fmt.Errorf("storing the config: %w", err)
}
