package revisions

import (
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// Routers that follow a file answer here. That nobody does is the proof that
// none is left, so there is no lease to expire.
const followerSubject = "hooks.config.follower"

const (
	lookEvery = 150 * time.Millisecond
	// settle is how long a file must stay the same before it is published.
	settle = 400 * time.Millisecond
	// settleShorter is for a file that shrank, since half of a config can be a
	// valid one with fewer guards.
	settleShorter = 1500 * time.Millisecond
)

// publishFirst publishes the file at once, and returns what it held.
func (k *Keeper) publishFirst(ctx context.Context) ([]byte, error) {
	saved, err := os.ReadFile(k.File)
	if err != nil {
		return nil, err
	}
	return saved, k.publishFile(ctx, saved)
}

func (k *Keeper) publishFile(ctx context.Context, saved []byte) error {
	text, err := config.Text(saved, k.File)
	if err == nil {
		_, err = k.publish(ctx, api.Revision{By: schema.RouterName, File: k.File, Followed: true, Text: text}, nil)
	}
	return err
}

// follow publishes each change of the file. It compares content, so it does
// not matter whether the file was written, renamed over or linked anew, or
// whether its file system tells of changes.
func (k *Keeper) follow(ctx context.Context, published []byte) {
	seen, due := published, time.Time{}
	for {
		if !bus.Pause(ctx, lookEvery) {
			return
		}
		saved, err := readRegular(k.File)
		switch {
		case err == nil && bytes.Equal(saved, published):
			seen = published
			k.refused.Store(nil)
		case !bytes.Equal(saved, seen):
			seen, due = saved, time.Now().Add(settle)
			if len(saved) < len(published) {
				due = time.Now().Add(settleShorter)
			}
		case time.Now().After(due):
			if err == nil {
				err = k.publishFile(ctx, saved)
			}
			if err == nil {
				published = saved
			} else if ctx.Err() == nil {
				due = time.Now().Add(retryEvery)
				k.refuse(err.Error())
			}
		}
	}
}

// readRegular does not open a pipe, which could block for ever.
func readRegular(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(file + " is not a regular file, so changes cannot be followed")
	}
	return os.ReadFile(file)
}

func (k *Keeper) refuse(why string) {
	if before := k.refused.Swap(&why); before == nil || *before != why {
		k.Log.Error("config file refused; keeping the last good config", "error", why)
	}
}

func (k *Keeper) ownFile() api.Following {
	following := api.Following{File: k.File}
	if why := k.refused.Load(); why != nil {
		following.Refused = *why
	}
	return following
}

func (k *Keeper) answerAsFollower(msg *nats.Msg) {
	answer, _ := schema.ToJSON(k.ownFile()) // two strings always encode
	_ = msg.Respond([]byte(answer))         // the asker has a deadline
}

// following returns the file that any running router follows.
func (k *Keeper) following(ctx context.Context) (api.Following, error) {
	following := k.ownFile()
	if following.File != "" {
		return following, nil
	}
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	answer, err := k.Store.JS.Conn().RequestWithContext(brief, followerSubject, nil)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return following, nil
	case errors.Is(err, context.DeadlineExceeded): // only a bystander listens, as on "hooks.>"
		return following, ctx.Err()
	case err != nil:
		return following, err
	}
	err = schema.JSON(answer.Data).Decode(&following)
	return following, err
}
