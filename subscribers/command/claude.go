package command

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// claudeBlocks is the exit status with which a Claude Code hook blocks.
const claudeBlocks = 2

// asClaude returns the program set up as Claude Code would start it, in the
// agent's directory if this host has it, and its input.
func (p program) asClaude(e *schema.Event) (program, []byte) {
	place := func(key string) string {
		dir := e.Data.Get("metadata").Get(key).Text()
		if !filepath.IsAbs(dir) {
			return ""
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return ""
		}
		return dir
	}
	p.dir = cmp.Or(place("cwd"), p.dir)
	p.env = []string{"CLAUDE_PROJECT_DIR=" + cmp.Or(place(harness.ProjectDirKey), p.dir)}
	return p, []byte(harness.ClaudePayload(e))
}

func (p program) judgeAsClaude(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
	p, input := p.asClaude(e)
	out, err := p.run(ctx, input)
	if err != nil {
		return schema.Verdict{}, err
	}
	verdict, err := harness.ClaudeVerdict(e, out.stdout, out.stderr, out.exit == claudeBlocks)
	if out.exit == claudeBlocks {
		return verdict, err
	}
	return out.settle(verdict, err)
}
