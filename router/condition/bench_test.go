package condition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
)

// kilobyte is an event of about 1 KB, nearly all of it the command.
func kilobyte() *schema.Event {
	return bash(strings.Repeat(`go test -run "TestOrders" ./internal/orders/... && git status --short; `, 13) + "ls")
}

func judge(b *testing.B, e *schema.Event, rules ...*condition.Condition) {
	b.ReportAllocs()
	for b.Loop() {
		in := condition.NewInput(e)
		for _, rule := range rules {
			if holds, err := rule.Match(in); holds || err != nil {
				b.Fatal(rule, holds, err)
			}
		}
	}
}

func BenchmarkFiftyRules(b *testing.B) {
	for _, c := range []struct{ name, format string }{
		{"regex", `tool.command.matches("\\bdeploy%d\\s+--(force|now)")`},
		{"regex-data", `data.arguments.command.matches("\\bdeploy%d\\s+--(force|now)")`},
		{"regex-any-case", `tool.command.matches("(?i)(drop|truncate)\\s+table%d")`},
		{"shell", `shell.runs(tool.command, "git push%d --force")`},
	} {
		b.Run(c.name, func(b *testing.B) {
			rules := make([]*condition.Condition, 50)
			for i := range rules {
				var err error
				rules[i], err = condition.Compile(fmt.Sprintf(c.format, i), condition.Options{})
				require.NoError(b, err)
			}
			judge(b, kilobyte(), rules...)
		})
	}
}

func BenchmarkSelfProtection(b *testing.B) {
	guard, err := condition.SelfProtection("/var/lib/hookweir", "/etc/hookweir.yaml")
	require.NoError(b, err)
	b.Run("business", func(b *testing.B) { judge(b, event(`{"toolName":"refund","arguments":{"order":7}}`), guard) })
	b.Run("shell", func(b *testing.B) { judge(b, kilobyte(), guard) })
	b.Run("parsed", func(b *testing.B) { judge(b, bash("rm -f build/*.o && make"), guard) })
}

func BenchmarkCompile(b *testing.B) {
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		_, err := condition.Compile(fmt.Sprintf(`data.toolName == "Bash" && tool.command.matches("deploy%d\\s+now")`, i), condition.Options{})
		require.NoError(b, err)
	}
}
