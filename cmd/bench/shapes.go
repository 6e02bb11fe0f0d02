package main

import (
	"fmt"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

const redacting = `hooks:
- name: mask
  events: [tool.before, tool.after, model.before]
  redact: {detect: [secrets, card, iban, email], patterns: ['\b\d{3}-\d{2}-\d{4}\b', '(?i)internal-[a-z]+\.corp']}
`

// shapes times events of 1 MB that are unlike the tool calls of the other sections.
func shapes(l *lab) {
	const size = 1_000_000
	repeat := func(separator string, item func(i int) string) string {
		var items []string
		for held := 0; held < size; held += len(items[len(items)-1]) {
			items = append(items, item(len(items)))
		}
		return strings.Join(items, separator)
	}
	result := func(value schema.JSON) schema.Payload {
		return schema.ToolAfter{ToolCall: schema.ToolCall{ToolName: "Read"}, Result: value}
	}
	call := func(tool, arguments string) schema.Payload {
		return schema.ToolBefore{ToolCall: schema.ToolCall{ToolName: tool, Arguments: schema.JSON("{" + arguments + "}")}}
	}
	bare, rules, redact := l.bare(), l.router(fiftyRules()), l.router(redacting)
	for _, shape := range []struct {
		name    string
		payload schema.Payload
	}{
		{"A coloured log", result(schema.Text(repeat("\n", func(i int) string {
			return fmt.Sprintf("\x1b[32mINFO\x1b[0m 2026-01-02 03:04:05 GET /api/users/%d took %dms", i, i%97)
		})))},
		{"Text beyond ASCII", result(schema.Text(repeat("\n", func(i int) string {
			return fmt.Sprint("Заказ ", i, " отправлен。注文を発送しました。")
		})))},
		{"Rows, each with an address", result(schema.JSON("[" + repeat(",", func(i int) string {
			return fmt.Sprintf(`{"id":%d,"name":"Item %[1]d","email":"u%[1]d@example.com","tags":["a","b"],"paid":true}`, i)
		}) + "]"))},
		{"A long conversation", schema.ModelBefore{Messages: schema.JSON("[" + repeat(",", func(i int) string {
			return `{"role":"user","content":` + string(schema.Text(prose(i, 400))) + "}"
		}) + "]")}},
		{"One object of many keys", call("store", `"command":"put",`+repeat(",", func(i int) string { return fmt.Sprintf(`"key_%d":"v%[1]d"`, i) }))},
		{"A here-document", call("Bash", `"command":`+string(schema.Text("cat >notes[1].md <<'EOF'\n"+prose(1, size)+"\nEOF\n")))},
	} {
		events := []*schema.Event{must(schema.NewEvent("/bench", shape.payload))}
		one := l.race(shape.name, 1,
			l.overNATS("50 rules", rules, events, never), l.overNATS("every detector and two patterns", redact, events, never),
			bareRequests("bare NATS, packed and synced", bare, storePacked, events))
		report("p50, 50 rules / bare packed", one[0].p50.over(one[2].p50))
		report("p50, every detector and two patterns / bare packed", one[1].p50.over(one[2].p50))
	}
}
