package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// Stream holds the tree. A prune leaves it whole, so older checkpoints stay checkable.
const Stream = "HOOKS_AUDIT"

const (
	sealSubject = "hooks.audit.seal"
	sealFormat  = 1
	// maxLeaves keeps a seal well within the least max_payload in use.
	maxLeaves = 8192
)

// seal is one step of the tree. Its message is a line of JSON, the edge of the
// tree before it, and the new leaves. So the newest is all that a restart reads,
// and any subtree's hash follows from the one seal in which it ends.
type seal struct {
	Format     int    `json:"format"`
	After      uint64 `json:"after"` // the size of the tree before it
	Checkpoint string `json:"checkpoint"`

	sequence uint64
	edge     []byte
	leaves   []byte
}

func (s *seal) size() uint64 { return s.After + uint64(len(s.leaves)/tlog.HashSize) }

func (s *seal) leaf(number uint64) tlog.Hash {
	return tlog.Hash(s.leaves[(number-s.After-1)*tlog.HashSize:])
}

// before returns the tree that the seal extends.
func (s *seal) before() *proof.Tree {
	tree := &proof.Tree{Size: s.After}
	for h := range slices.Chunk(s.edge, tlog.HashSize) {
		tree.Edge = append(tree.Edge, tlog.Hash(h))
	}
	return tree
}

// grow extends a tree that ends within the seal.
func (s *seal) grow(tree *proof.Tree, size uint64) *proof.Tree {
	for tree.Size < size {
		tree.Append(0, s.leaf(tree.Size+1))
	}
	return tree
}

func decodeSeal(msg *jetstream.RawStreamMsg) (*seal, error) {
	s := &seal{sequence: msg.Sequence}
	line, hashes, _ := bytes.Cut(msg.Data, []byte("\n"))
	err := schema.JSON(line).Decode(s)
	edge := bits.OnesCount64(s.After) * tlog.HashSize
	switch {
	case s.Format > sealFormat:
		return nil, fmt.Errorf("%s has format %d, and this hookweir reads format %d: upgrade hookweir", Stream, s.Format, sealFormat)
	case err != nil || s.Format != sealFormat || len(hashes) < edge || len(hashes)%tlog.HashSize != 0:
		return nil, fmt.Errorf("message %d of %s was altered", msg.Sequence, Stream)
	}
	s.edge, s.leaves = hashes[:edge], hashes[edge:]
	return s, nil
}

type seals struct {
	js     jetstream.JetStream
	leader jetstream.Stream
}

func openSeals(ctx context.Context, js jetstream.JetStream, store Store) (seals, error) {
	stream, err := store.Stream(ctx, jetstream.StreamConfig{
		Name: Stream, Subjects: []string{sealSubject}, Discard: jetstream.DiscardNew, DenyDelete: true, DenyPurge: true, AllowDirect: true,
	})
	if err != nil {
		return seals{}, err
	}
	stream.CachedInfo().Config.AllowDirect = false // or the client would ask any replica, which may lag
	return seals{js, stream}, nil
}

// end returns the sequence that the next seal must follow.
func (s seals) end(ctx context.Context) (uint64, error) {
	stream, err := s.js.Stream(ctx, Stream)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// last returns the newest seal, or an empty one.
func (s seals) last(ctx context.Context) (*seal, error) {
	msg, err := s.leader.GetLastMsgForSubject(ctx, sealSubject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return new(seal), nil
	} else if err != nil {
		return nil, err
	}
	return decodeSeal(msg)
}

// next returns the first seal at or after a sequence, or nil.
func (s seals) next(ctx context.Context, sequence uint64) (*seal, error) {
	msg, err := s.leader.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(sealSubject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decodeSeal(msg)
}

// add stores a seal, unless another has come after the given sequence.
func (s seals) add(ctx context.Context, after uint64, before *proof.Tree, leaves []byte, checkpoint string) (uint64, error) {
	line, err := schema.ToJSON(seal{Format: sealFormat, After: before.Size, Checkpoint: checkpoint})
	if err != nil {
		return 0, err
	}
	body := append([]byte(line), '\n')
	for _, h := range before.Edge {
		body = append(body, h[:]...)
	}
	ack, err := s.js.Publish(ctx, sealSubject, append(body, leaves...), jetstream.WithExpectLastSequence(after))
	if err != nil {
		return 0, fmt.Errorf("storing a checkpoint: %w", err)
	}
	return ack.Sequence, nil
}
