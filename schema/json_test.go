package schema_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestParseJSONGivesOneSpelling(t *testing.T) {
	got, err := schema.ParseJSON([]byte("{ \"\\u0061\": [9007199254740993, 1.10, 1e400],\r\n \"b\": \"<\\/\\ud83d\" }"))
	require.NoError(t, err)
	assert.Equal(t, schema.JSON("{\"a\":[9007199254740993,1.10,1e400],\"b\":\"</\uFFFD\"}"), got)
}

func TestParseJSONNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		`{"a":{"b":1,"\u0062":2}}`:  `duplicate key "b"`,
		`{"a":`:                     "malformed JSON",
		`{} {}`:                     "malformed JSON",
		"\"\xff\"":                  "UTF-8",
		nested(schema.MaxDepth + 1): "too deep",
		nested(100_000):             "too deep",
	} {
		_, err := schema.ParseJSON([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
	for _, text := range []string{nested(schema.MaxDepth), `"` + nested(1000) + `"`, "[" + strings.Repeat("[],", 1000) + "1]"} {
		_, err := schema.ParseJSON([]byte(text))
		assert.NoError(t, err)
	}
}

func TestWith(t *testing.T) {
	const object schema.JSON = `{"a":1,"b\"":{"c":"}"}}`
	assert.Equal(t, schema.JSON(`{"a":2,"b\"":{"c":"}"}}`), object.With("a", "2"))
	assert.Equal(t, schema.JSON(`{"a":1}`), object.With(`b"`, ""))
	assert.Equal(t, schema.JSON(`{"z":null}`), schema.JSON("{}").With("z", "null"))
	assert.Equal(t, "}", object.Get(`b"`).Get("c").Text())
}

func TestPatched(t *testing.T) {
	for _, c := range []struct{ target, patch, want schema.JSON }{
		{`{"n":9007199254740993,"x":1}`, `{"x":2,"y":3}`, `{"n":9007199254740993,"x":2,"y":3}`},
		{`{"x":{"keep":1,"drop":2}}`, `{"x":{"drop":null}}`, `{"x":{"keep":1}}`},
		{`{"x":[1,2]}`, `{"x":[null]}`, `{"x":[null]}`},
		{`{"was":null}`, `{"new":{"deep":null},"gone":null}`, `{"was":null,"new":{}}`},
		{`"text"`, `{"x":1}`, `{"x":1}`},
		{`{"x":1}`, `"text"`, `"text"`},
		{``, `{"x":1}`, `{"x":1}`},
	} {
		assert.Equal(t, c.want, c.target.Patched(c.patch))
	}
}
