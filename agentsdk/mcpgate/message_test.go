package mcpgate

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// encoding/json is a lenient server: it ignores case, and the last key wins.
func FuzzNoCallGoesUnnoticed(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"method":"tools/call","params":{"name":"a"}}`, `{"id":1,"method":"ping","Method":"tools/call"}`,
		`[{"method":"ping"},{"m\u0065thod":"tools\/call"}]`, `{"id":1,"method":"tools/call","params":{"name":"a","NAME":"b"}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		messages, batch, err := readLine(line)
		if err != nil {
			return
		}
		if !batch {
			line = append(append([]byte("["), line...), ']')
		}
		var lenient []struct {
			Method string
			Params struct{ Name string }
		}
		_ = json.NewDecoder(bytes.NewReader(line)).Decode(&lenient) // it goes on past a wrong type
		require.Len(t, messages, len(lenient))
		for i, m := range messages {
			if m.doubt == nil && lenient[i].Method == methodCall {
				require.Equal(t, methodCall, m.method)
				require.Equal(t, lenient[i].Params.Name, m.params.Get("name").Text())
			}
		}
	})
}
