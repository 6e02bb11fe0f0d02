package proof

import (
	"bufio"
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema/api"
)

// prover writes an export's proof: the records that it is given, and between
// them the fewest hashes that stand for the rest.
type prover struct {
	*exporter
	out     *bufio.Writer
	stops   []uint64 // the sizes of outside checkpoints
	configs []uint64 // the config.changed records that are yet to come

	size   uint64 // of the tree, with the steps that wait
	steps  []step
	hidden []api.Subtree // those of the steps whose hashes the router has
}

func (p *prover) record(ctx context.Context, number uint64, h tlog.Hash) error {
	p.configsThrough(number)
	p.hideThrough(number - 1)
	p.disclose(recordStep, h)
	if len(p.steps) < api.MaxSubtrees {
		return nil
	}
	return p.flush(ctx)
}

func (p *prover) finish(ctx context.Context) error {
	p.configsThrough(p.head.Size + 1)
	p.hideThrough(p.head.Size)
	return p.flush(ctx)
}

// configsThrough adds the config records before the one that comes next.
func (p *prover) configsThrough(next uint64) {
	for ; len(p.configs) > 0 && p.configs[0] <= next; p.configs = p.configs[1:] {
		if number := p.configs[0]; number < next {
			p.hideThrough(number - 1)
			p.disclose(configStep, p.changes[number])
		}
	}
}

func (p *prover) disclose(kind stepKind, h tlog.Hash) {
	p.size++
	p.steps = append(p.steps, step{kind, api.Subtree{Last: p.size}, h})
}

func (p *prover) hideThrough(last uint64) {
	if last == p.size {
		return
	}
	for _, subtree := range coverWithStops(nil, p.size, last, p.stops) {
		p.steps, p.hidden = append(p.steps, step{kind: hiddenStep, Subtree: subtree}), append(p.hidden, subtree)
	}
	p.size = last
}

func (p *prover) flush(ctx context.Context) error {
	var hashes []tlog.Hash
	if err := subtrees(ctx, p.router, p.hidden, func(_ api.Subtree, h tlog.Hash) { hashes = append(hashes, h) }); err != nil {
		return err
	}
	for _, s := range p.steps {
		if s.kind == hiddenStep {
			s.hash, hashes = hashes[0], hashes[1:]
		}
		p.append(s.Level, s.hash)
		if _, err := p.out.Write(s.appendTo(p.out.AvailableBuffer())); err != nil {
			return err
		}
	}
	p.steps, p.hidden = p.steps[:0], p.hidden[:0]
	return nil
}
