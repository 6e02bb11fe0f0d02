package approvals

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
)

const argumentsPrefix = "hooks.arguments."

// The exact arguments are not masked. They have a stream of their own because
// a stream, unlike a bucket, can overwrite a message on the disk.
var argumentsConfig = jetstream.StreamConfig{Name: "HOOKS_ARGUMENTS", Subjects: []string{argumentsPrefix + "*"}}

type arguments struct{ js jetstream.JetStream }

func (a arguments) put(ctx context.Context, id string, target schema.JSON) error {
	_, err := a.js.Publish(ctx, argumentsPrefix+id, []byte(target), jetstream.WithExpectLastSequencePerSubject(0))
	if err != nil && !store.Conflict(err) { // the id is their digest, so those that are there are the same
		return fmt.Errorf("storing the approval's arguments: %w", err)
	}
	return nil
}

// get returns nil if they are gone.
func (a arguments) get(ctx context.Context, id string) (jetstream.Stream, *jetstream.RawStreamMsg, error) {
	stream, err := a.js.Stream(ctx, argumentsConfig.Name)
	if err != nil {
		return nil, nil, err
	}
	msg, err := stream.GetLastMsgForSubject(ctx, argumentsPrefix+id)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return stream, nil, nil
	}
	return stream, msg, err
}

func (a arguments) erase(ctx context.Context, id string) error {
	stream, msg, err := a.get(ctx, id)
	if msg == nil {
		return err
	}
	return stream.SecureDeleteMsg(ctx, msg.Sequence)
}

func (a arguments) ids(ctx context.Context) ([]string, error) {
	stream, err := a.js.Stream(ctx, argumentsConfig.Name)
	if err != nil || stream.CachedInfo().State.Msgs == 0 {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(argumentsPrefix+"*"))
	if err != nil {
		return nil, err
	}
	var ids []string
	for subject := range info.State.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, argumentsPrefix))
	}
	return ids, nil
}
