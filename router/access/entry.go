package access

import (
	"fmt"
	"regexp"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	entryFormat = 1
	// secretPrefix lets people and scanners recognise a secret.
	secretPrefix = "hwk_"
)

// Secrets matches the secret of any key.
var Secrets = regexp.MustCompile(secretPrefix + `\w+`)

// entry is a key as it is stored. A revoked one stays, without its secrets.
type entry struct {
	Format int `json:"format"`
	api.Key
	Secrets []secret `json:"secrets,omitempty"` // the newest last
	// Unrecorded are the changes that the journal has yet to acknowledge. A key
	// can so be revoked while the journal is down, and no crash hides a change.
	Unrecorded []change `json:"unrecorded,omitempty"`

	sequence uint64
}

type secret struct {
	Digest  string    `json:"digest"`
	Expires time.Time `json:"expires,omitzero"`
}

type change struct {
	schema.KeyChanged
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
}

// newSecret returns 130 random bits, for which a fast hash is as good as a slow one.
func newSecret() string { return secretPrefix + schema.NewID() }

func digest(secret string) string { return schema.Digest([]byte(secret)) }

func parseEntry(sequence uint64, text []byte) (entry, error) {
	e := entry{sequence: sequence}
	if err := schema.JSON(text).Decode(&e); err != nil || e.Format != entryFormat {
		return entry{}, fmt.Errorf("message %d of stream %s is not a key of format %d: upgrade hookweir, or delete the message", sequence, streamName, entryFormat)
	}
	return e, nil
}

func (e entry) live() bool { return len(e.Secrets) > 0 }

func (e entry) caller() api.Caller {
	if !e.live() {
		return api.Caller{Key: e.Name, Role: roleNone}
	}
	return api.Caller{Key: e.Name, Role: e.Role, Agents: e.Agents}
}

func (e entry) describe() api.Key {
	key := e.Key
	for _, s := range e.Secrets {
		if !ended(s.Expires) && s.Expires.After(key.OverlapEnds) {
			key.OverlapEnds = s.Expires
		}
	}
	return key
}
