package proof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

var errPrunedMeanwhile = errors.New("the log was pruned while it was being read: try again")

// pages is [api.Pages], but yields nothing for an empty range.
func pages(ctx context.Context, router api.Transport, q api.Query) iter.Seq2[api.Page, error] {
	if q.From > q.To {
		return func(func(api.Page, error) bool) {}
	}
	return api.Pages(ctx, router, q)
}

// subtrees calls found with the hash of each subtree, in order.
func subtrees(ctx context.Context, router api.Transport, wanted []api.Subtree, found func(api.Subtree, tlog.Hash)) error {
	for chunk := range slices.Chunk(wanted, api.MaxSubtrees) {
		reply, err := api.ReadSubtrees.Call(ctx, router, api.SubtreeQuery{Subtrees: chunk})
		if err != nil {
			return err
		}
		if len(reply.Hashes) != len(chunk)*tlog.HashSize {
			return fmt.Errorf("the router sent %d bytes for %d hashes", len(reply.Hashes), len(chunk))
		}
		for i, subtree := range chunk {
			found(subtree, tlog.Hash(reply.Hashes[i*tlog.HashSize:]))
		}
	}
	return nil
}

// coverWithStops is [cover], through each of the sorted sizes on the way.
func coverWithStops(wanted []api.Subtree, from, to uint64, stops []uint64) []api.Subtree {
	i, _ := slices.BinarySearch(stops, from)
	for ; i < len(stops) && stops[i] < to; from, i = stops[i], i+1 {
		wanted = slices.AppendSeq(wanted, cover(from, stops[i]))
	}
	return slices.AppendSeq(wanted, cover(from, to))
}

func sizes(checkpoints []Checkpoint) []uint64 {
	all := make([]uint64, len(checkpoints))
	for i, c := range checkpoints {
		all[i] = c.Size
	}
	slices.Sort(all)
	return all
}

// unpruned fails if the log no longer begins where it did.
func unpruned(ctx context.Context, router api.Transport, first uint64) error {
	state, err := api.GetCheckpoint.Call(ctx, router, api.CheckpointQuery{})
	if err == nil && state.First != first {
		return errPrunedMeanwhile
	}
	return err
}

// numberOf returns the number that a record's line claims, or zero.
func numberOf(line schema.JSON) uint64 {
	const digits = 20
	rest, ok := strings.CutPrefix(string(line), `{"sequence":"`)
	if !ok || len(rest) < digits {
		return 0
	}
	number, _ := strconv.ParseUint(rest[:digits], 10, 62) // zero if it is none
	return number
}

// prunedBy returns the last record that a line says was pruned, or zero if it
// is not the record of a prune.
func prunedBy(line []byte) uint64 {
	if !bytes.Contains(line, []byte(schema.EventJournalPruned)) { // far quicker than the rest
		return 0
	}
	var pruned schema.JournalPruned
	if !noticeIn(line, &pruned) {
		return 0
	}
	return max(pruned.First, 1) - 1
}

// noticeIn decodes a record, if it is the router's own and of the payload's event.
func noticeIn(line []byte, payload schema.Payload) bool {
	r, err := schema.ParseRecord(line)
	return err == nil && r.Name == payload.EventName() && r.Agent == schema.RouterName && r.Data.Decode(payload) == nil
}
