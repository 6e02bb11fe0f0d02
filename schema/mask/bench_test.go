package mask_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

// ordinaryEvent is about 1 KB, with escapes and with nothing to mask.
var ordinaryEvent = schema.JSON(`{"toolName":"Edit","toolCallId":"call_01","iteration":3,` +
	`"metadata":{"conversationId":"7f3c2a9e-1b4d","userId":"u-1842","cwd":"/home/ann/shop"},` +
	`"arguments":{"file_path":"/home/ann/shop/cart/total.go","new_string":` + string(schema.Text(strings.Repeat(
	"// Total adds up the lines of a cart, keyed by product, and passes on any error.\n"+
		"func Total(cart map[string]Line) (sum int, err error) {\n\tfor _, line := range cart {\n"+
		"\t\tsum += line.Price * line.Count // see \"Prices\" in the manual\n\t}\n\treturn sum, nil\n}\n", 3))) + `}}`)

func BenchmarkEvent(b *testing.B) {
	withSecret := ordinaryEvent.With("note", schema.Text("use "+githubToken))
	for _, c := range []struct {
		name   string
		masker *mask.Masker
		event  schema.JSON
	}{{"secrets", secrets, ordinaryEvent}, {"secrets-found", secrets, withSecret}, {"all", everything, ordinaryEvent}} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.event)))
			b.ReportAllocs()
			for b.Loop() {
				c.masker.JSON(c.event)
			}
		})
	}
}

func BenchmarkText(b *testing.B) {
	code, err := os.ReadFile("../parse.go")
	require.NoError(b, err)
	for _, detector := range mask.Detectors {
		m, text := masker(mask.Spec{Detect: []mask.Detector{detector}}), strings.Repeat(string(code), 100)
		b.Run(string(detector), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.Text(text)
			}
		})
	}
}
