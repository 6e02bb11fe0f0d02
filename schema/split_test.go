package schema_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

// splitAsALibraryDoes compares a valid value, and all that it holds, with what a decoder reads.
func splitAsALibraryDoes(t *testing.T, value schema.JSON) {
	decoder := jsontext.NewDecoder(bytes.NewBufferString(string(value)), jsontext.AllowDuplicateNames(true))
	next := func(got schema.JSON) {
		want, err := decoder.ReadValue()
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
		splitAsALibraryDoes(t, got)
	}
	switch value.Kind() {
	case schema.String:
		var want string
		require.NoError(t, json.Unmarshal([]byte(value), &want))
		require.Equal(t, want, value.Text())
	case schema.Object, schema.Array:
		require.True(t, schema.JSON(strings.TrimSpace(string(value))).Balanced())
		require.False(t, (value + " 1").Balanced())
		_, err := decoder.ReadToken()
		require.NoError(t, err)
		for name, member := range value.Members() {
			want, err := decoder.ReadToken()
			require.NoError(t, err)
			require.Equal(t, want.String(), name)
			next(member)
		}
		for element := range value.Elements() {
			next(element)
		}
		require.Contains(t, "}]", decoder.PeekKind().String())
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		sample, `{}`, ` [ ] `, ` "a\n" `, `[1,-2e5,true,null,"",[[]],{"":{}}]`, "{ \"a\" :\t1 ,\r\n\"b\" : [ 1 , 2 ] }",
		`{"a\\":"\\\"}","b":"\\\\","\u0061\"":"x\/\ud83d\ude00\n"}`, `{"a":"\`, `{"a"`, `["`, `{]`, `"`, `"\`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := schema.JSON(text)
		if len(text) < 4096 && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
			splitAsALibraryDoes(t, value)
			return
		}
		assert.LessOrEqual(t, len(value.Text()), 3*len(text))
		for _, member := range value.Members() {
			assert.Contains(t, text, string(member))
		}
		for element := range value.Elements() {
			assert.Contains(t, text, string(element))
		}
	})
}

func TestAValueThatWasCutShortIsAbsent(t *testing.T) {
	for _, text := range []schema.JSON{`{"a":1,"b":12`, `{"a":1,"b":"x`, `{"a":1,"b":"x\"`, `{"a":1,"b":{"c":2}`, `{"a":1,"b`} {
		assert.Equal(t, schema.JSON("1"), text.Get("a"), text)
		assert.Empty(t, text.Get("b"), text)
	}
}
