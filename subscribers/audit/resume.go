package audit

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// resume takes up the tree from its last seal, and makes sure that what it goes
// on to sign agrees with all that was signed before. That takes no longer as
// the log grows.
func (s *sealer) resume(ctx context.Context) (err error) {
	if s.sequence, err = s.seals.end(ctx); err != nil { // first: a seal that comes after this fences us out
		return err
	}
	last, err := s.seals.last(ctx)
	if err != nil {
		return err
	}
	ring, err := s.keys(ctx)
	if err != nil {
		return err
	}
	s.tree, s.signed = last.grow(last.before(), last.size()), last.Checkpoint != ""
	head := proof.Checkpoint{Origin: ring.Origin, Size: s.tree.Size, Root: s.tree.Root(), Note: last.Checkpoint}
	if text, _, _ := proof.Open(head.Note, ring.Public); last.sequence > 0 && text != head.Text() {
		return refuse("the last checkpoint does not fit its hashes or the log's keys: %s or the keys were altered; restore a backup", Stream)
	}
	if _, err := s.Journal.Refresh(ctx); err != nil {
		return err
	}
	start, err := s.Journal.Start(ctx)
	if err != nil {
		return err
	}
	if start.Record > s.tree.Size+1 {
		return refuse("the journal begins at record %d, but %s ends at record %d; restore a backup", start.Record, Stream, s.tree.Size)
	}
	if s.at, err = s.Journal.Seek(ctx, s.tree.Size); err != nil {
		return err
	}
	if err := s.heedWitness(ctx, ring.Origin); err != nil {
		return err
	}
	if last.sequence > 0 {
		s.out.send(head) // a crash may have kept it from the sinks
	}
	if s.tree.Size >= start.Record && len(last.leaves) > 0 {
		return s.compareEnd(ctx, last)
	}
	return nil
}

// compareEnd warns if the journal no longer holds the last record that was
// signed. Signing goes on: the tree keeps the hashes that it has, and takes only
// records with higher numbers, so it still agrees with every earlier checkpoint.
func (s *sealer) compareEnd(ctx context.Context, last *seal) error {
	for h, err := range s.leaves(ctx, s.at, last.size()-1, s.Journal.Tip()) {
		if err != nil || h == last.leaf(last.size()) {
			return err
		}
		break
	}
	s.Logger.Error(`the journal was rolled back or damaged: it no longer holds what was signed; run "hookweir audit verify"`, "record", last.size())
	return nil
}

// heedWitness refuses to sign a tree that does not pass through the witness's checkpoint.
func (s *sealer) heedWitness(ctx context.Context, origin string) error {
	text, err := os.ReadFile(s.Witness)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	seen, _ := proof.ParseCheckpoint(string(text)) // what is no checkpoint has no origin
	if seen.Origin != origin || seen.Size == 0 {
		return nil
	}
	tree := s.tree.Clone()
	if seen.Size < tree.Size {
		f, err := s.seals.finder(ctx)
		if err != nil {
			return err
		}
		holder, err := f.find(ctx, seen.Size+1)
		if holder == nil || holder.After > seen.Size { // the seals after it are lost, but a later one stands
			return err
		}
		tree = holder.grow(holder.before(), seen.Size)
	} else {
		for h, err := range s.leaves(ctx, s.at, tree.Size, s.Journal.Tip()) {
			if err != nil {
				return err
			}
			if tree.Size == seen.Size {
				break
			}
			tree.Append(0, h)
		}
	}
	if tree.Size != seen.Size || tree.Root() != seen.Root {
		return refuse("the store no longer holds the %d records of the checkpoint in %s: it was rolled back or rewritten. "+
			"Keep that file as evidence; once it is moved away, signing goes on from what the store holds", seen.Size, s.Witness)
	}
	return nil
}
