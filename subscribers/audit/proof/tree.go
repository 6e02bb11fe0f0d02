// Package proof checks and exports a router's signed log, over any
// [api.Transport] or from files alone. It takes the router's word for nothing
// that a signed hash can settle.
package proof

import (
	"crypto/sha256"
	"iter"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema/api"
)

// Tree is as much of an RFC 6962 tree as it takes to extend it.
type Tree struct {
	Size uint64
	Edge []tlog.Hash // of its whole subtrees, largest first: one for each bit of Size
}

// Append adds a subtree of 2^level leaves, which Size must be a multiple of.
func (t *Tree) Append(level int, h tlog.Hash) {
	merges := bits.TrailingZeros64(^(t.Size >> level))
	h = t.Join(merges, h)
	t.Edge = append(t.Edge[:len(t.Edge)-merges], h)
	t.Size += 1 << level
}

// Join returns the hash of the last count subtrees followed by h.
func (t *Tree) Join(count int, h tlog.Hash) tlog.Hash {
	for _, left := range slices.Backward(t.Edge[len(t.Edge)-count:]) {
		h = tlog.NodeHash(left, h)
	}
	return h
}

// Root returns the hash of the whole tree.
func (t *Tree) Root() tlog.Hash {
	if t.Size == 0 {
		return sha256.Sum256(nil)
	}
	last := len(t.Edge) - 1
	return (&Tree{Edge: t.Edge[:last]}).Join(last, t.Edge[last])
}

// Clone returns a tree that grows apart from t.
func (t *Tree) Clone() *Tree { return &Tree{Size: t.Size, Edge: slices.Clone(t.Edge)} }

// cover yields the fewest subtrees that take a tree from one size to another.
func cover(from, to uint64) iter.Seq[api.Subtree] {
	return func(yield func(api.Subtree) bool) {
		for from < to {
			level := min(bits.TrailingZeros64(from), bits.Len64(to-from)-1)
			if from += 1 << level; !yield(api.Subtree{Level: level, Last: from}) {
				return
			}
		}
	}
}

// Hasher is [tlog.RecordHash] with a buffer that it keeps.
type Hasher []byte

// Leaf returns the hash of a record's line, without its line break.
func Leaf[Text ~string | ~[]byte](h *Hasher, line Text) tlog.Hash {
	*h = append(append((*h)[:0], 0), line...)
	return sha256.Sum256(*h)
}

// line returns what was hashed last.
func (h Hasher) line() []byte { return h[1:] }
