package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

const (
	keyringKey    = "audit.keys"
	keyringFormat = 1
	// signingKeyName is the name in key.changed. No access key can have it.
	signingKeyName = "audit.signing"
)

// keyring is what the routers share about the log's keys.
type keyring struct {
	Format  int      `json:"format"`
	Origin  string   `json:"origin"`            // the log's name: that of its first key
	Public  []string `json:"public"`            // the current one last
	Private string   `json:"private,omitempty"` // of the current one, unless it is the operator's own
	Changer string   `json:"changer,omitempty"` // who made a change that is yet to be recorded

	revision uint64
}

func (r keyring) current() string { return r.Public[len(r.Public)-1] }

func (l *Log) keys(ctx context.Context) (ring keyring, _ error) {
	entry, err := l.state.Get(ctx, keyringKey)
	if err != nil {
		return ring, err
	}
	if schema.JSON(entry.Value()).Decode(&ring) != nil || ring.Format != keyringFormat || len(ring.Public) == 0 {
		return keyring{}, fmt.Errorf("the log's keys are not stored in format %d: upgrade hookweir", keyringFormat)
	}
	ring.revision = entry.Revision()
	return ring, nil
}

func (l *Log) saveKeys(ctx context.Context, ring *keyring) error {
	text, err := schema.ToJSON(ring)
	if err == nil {
		ring.revision, err = l.state.Update(ctx, keyringKey, []byte(text), ring.revision)
	}
	return err
}

// openKeys gives the log its first key, or the operator's if that is new to it.
func (l *Log) openKeys(ctx context.Context) (err error) {
	for range 5 { // other routers may be doing the same
		var ring keyring
		switch ring, err = l.keys(ctx); {
		case errors.Is(err, jetstream.ErrKeyNotFound):
			ring = keyring{Format: keyringFormat}
		case err != nil || l.Key == nil || l.Key.Public == ring.current():
			return err
		case slices.Contains(ring.Public, l.Key.Public):
			l.Logger.Warn("the given signing key has been replaced, and is not used", "current", ring.current())
			return nil
		default:
			ring.Changer = schema.RouterName
		}
		if err = l.addKey(ctx, &ring, l.Key); err == nil {
			break
		}
	}
	return err
}

// addKey makes a key the current one. Without one, it makes one to be shared.
func (l *Log) addKey(ctx context.Context, ring *keyring, key *Key) (err error) {
	if ring.Private = ""; key == nil {
		if ring.Private, err = GenerateKey(ring.Origin); err != nil {
			return err
		}
		if key, err = ParseKey(ring.Private); err != nil {
			return err
		}
	}
	ring.Origin, ring.Public = cmp.Or(ring.Origin, key.signer.Name()), append(ring.Public, key.Public)
	return l.saveKeys(ctx, ring)
}

// recordChange puts a change of key in the journal. After a crash it may be there twice, with one id.
func (l *Log) recordChange(ctx context.Context, ring *keyring) error {
	if ring.Changer == "" {
		return nil
	}
	notice := schema.NewNotice(schema.KeyChanged{Name: signingKeyName, Action: "rotated", Public: ring.current(), By: ring.Changer})
	notice.ID = fmt.Sprintf("signing-key-%d", len(ring.Public))
	if err := l.Record(ctx, notice); err != nil {
		return err
	}
	ring.Changer = ""
	return l.saveKeys(ctx, ring)
}

// signer returns the log's current key.
func (l *Log) signer(ring keyring) (*Key, error) {
	switch {
	case l.Key != nil && l.Key.Public == ring.current():
		return l.Key, nil
	case ring.Private != "":
		return ParseKey(ring.Private)
	}
	return nil, refuse(`this router does not have the log's key, %s: give it with --signing-key, or replace it with "hookweir audit key --rotate"`, ring.current())
}

// Rotate answers [api.RotateSigningKey]. It returns once the new key has signed.
func (l *Log) Rotate(ctx context.Context, caller api.Caller, _ api.None) (api.SigningKey, error) {
	ring, err := l.keys(ctx)
	switch {
	case err != nil:
		return api.SigningKey{}, err
	case l.Key != nil && l.Key.Public == ring.current():
		return api.SigningKey{}, api.Errorf(api.Conflict, "the router was given its key with --signing-key: start it with a new one instead")
	case ring.Changer != "" && ring.Private != "":
		return api.SigningKey{}, api.Errorf(api.Conflict, "the last change of key is not yet recorded: try again")
	}
	ring.Changer = caller.Key
	if err := l.addKey(ctx, &ring, nil); err != nil {
		return api.SigningKey{}, err
	}
	// The signer records the change, so that two routers do not both do it.
	_, err = l.awaitSeal(ctx, func(s *seal) bool {
		_, _, signed := proof.Open(s.Checkpoint, []string{ring.current()})
		return signed
	})
	return api.SigningKey{Public: ring.current()}, err
}

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// SignExport answers [api.SignExport].
func (l *Log) SignExport(ctx context.Context, caller api.Caller, q api.ExportDigest) (api.ExportSignature, error) {
	if !digestForm.MatchString(q.Digest) {
		return api.ExportSignature{}, api.Errorf(api.Invalid, `the digest must be "sha256:" and 64 hexadecimal digits`)
	}
	ring, err := l.keys(ctx)
	if err != nil {
		return api.ExportSignature{}, err
	}
	key, err := l.signer(ring)
	if err != nil {
		return api.ExportSignature{}, err
	}
	signed, err := key.sign(proof.ExportStatement(q.Digest, caller.Key))
	return api.ExportSignature{Note: signed}, err
}
