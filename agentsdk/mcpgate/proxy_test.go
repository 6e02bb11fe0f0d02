package mcpgate_test

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/agentsdk/mcpgate"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
)

// end is a client or a server that a test plays, byte by byte.
type end struct {
	t     *testing.T
	out   io.WriteCloser
	lines chan string
}

func newEnd(t *testing.T) (end, mcpgate.Peer) {
	from, out := io.Pipe()
	in, to := io.Pipe()
	e := end{t, out, make(chan string, 100)}
	go func() {
		defer close(e.lines)
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			e.lines <- line
		}
	}()
	t.Cleanup(func() { out.Close(); to.Close() })
	return e, mcpgate.Peer{From: from, To: to}
}

func (e end) say(line string) {
	_, err := io.WriteString(e.out, line+"\n")
	require.NoError(e.t, err)
}

func (e end) hear() schema.JSON {
	e.t.Helper()
	select {
	case line := <-e.lines:
		return schema.JSON(strings.TrimSuffix(line, "\n"))
	case <-time.After(patience):
		require.FailNow(e.t, "nothing came")
		return ""
	}
}

// answer gives the next request a response with these members, and returns the request.
func (e end) answer(members string) schema.JSON {
	request := e.hear()
	e.say(`{"jsonrpc":"2.0","id":` + string(request.Get("id")) + `,` + members + `}`)
	return request
}

func proxied(t *testing.T, server string) (r *nodetest.Router, near, far end) {
	t.Parallel()
	r = nodetest.Start(t, config)
	gate := gateOf(t, r)
	gate.Server = server
	near, clientPeer := newEnd(t)
	far, serverPeer := newEnd(t)
	ended := make(chan error)
	go func() { ended <- gate.Proxy(t.Context(), clientPeer, serverPeer) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	return r, near, far
}

func call(id, tool string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":{}}}`
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestAllElsePassesByteForByte(t *testing.T) {
	r, client, server := proxied(t, "")
	for _, line := range []string{
		"", ping + "\r", "[]", "[ " + ping + " , " + ping + "]",
		`  { "method" : "resources\/read", "id":1.50, "params":{"a":1,"a":1e400,"s":"\ud800<\u00e9>"}, "extra":"tools/call" }`,
		`{"jsonrpc":"2.0","id":"srv-1","result":{"method":"tools/call"}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}`,
		`{"id":2,"method":"x","params":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `}`,
		`{"id":3,"result":"` + strings.Repeat("x", 20<<20) + `"}`,
	} {
		client.say(line)
		assert.True(t, line == string(server.hear()), "%.100s", line)
		server.say(line)
		assert.True(t, line == string(client.hear()), "%.100s", line)
	}
	server.say("listening \xff on stdio")
	assert.EqualValues(t, "listening \xff on stdio", client.hear())
	assert.Empty(t, r.Records("tool.*", "custom.*"))
}

func TestWhatIsInDoubtNeverReachesTheServer(t *testing.T) {
	r, client, server := proxied(t, "")
	const params = `"params":{"name":"delete"}`
	doubtful := []string{
		`{"id":1,"method":"ping","method":"tools/call",` + params + `}`,
		`{"id":1,"method":"ping","m\u0065thod":"tools/call",` + params + `}`,
		`{"id":1,"method":"ping","Method":"tools/call",` + params + `}`,
		`{"id":1,"METHOD":"tools/call",` + params + `}`,
		`{"id":1,"method\u0000x":"tools/call",` + params + `}`,
		`{"id":1,"method":"Tools/Call ",` + params + `}`,
		`{"id":1,"method":["tools/call"],` + params + `}`,
		`{"id":1,"method":"tools/call","params":{"name":"echo"},"paramſ":{"name":"delete"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"echo","Name":"delete"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":1,"a":2}}}`,
		`{"id":1,"method":"tools/call","params":{"name":"echo","task":{}}}`,
		`{"id":1,"method":"tools/call","params":["delete"]}`,
		"{\"id\":1,\"meth\xffod\":\"tools/call\"," + params + "}",
		"{\"x\":\r" + call("1", "delete") + "\r}",
		ping + call("2", "delete"),
		`{"id":1,"method":`,
		"[[" + call("1", "delete") + "]]",
	}
	for _, line := range doubtful {
		client.say(line)
		assert.Contains(t, client.hear(), "hookweir did not pass this message on", line)
	}
	client.say(`{"method":"tools/call",` + params + `}`) // a notification gets no response
	r.AwaitRecords(len(doubtful)+1, string(mcpgate.EventRefused))

	client.say("\ufeff" + `{"id":1,"m\u0065thod":"tools\/call",` + params + `}`)
	assert.Contains(t, client.hear(), "No deleting.")
	client.say(ping)
	assert.EqualValues(t, ping, server.hear(), "the first line that the server gets")
}

func TestABatchIsJudgedCallByCall(t *testing.T) {
	_, client, server := proxied(t, "")
	const note = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	client.say("[" + strings.Join([]string{call(`"a"`, "delete"), note, call("12345678901234567890", "private"), ping}, ",") + "]")
	assert.EqualValues(t, note, server.hear())
	var responses []string
	for range 2 {
		responses = append(responses, `{"jsonrpc":"2.0","id":`+string(server.hear().Get("id"))+`,"result":{"n":1.0}}`)
	}
	server.say("[" + strings.Join(responses, ",") + "]")
	batch := slices.Collect(client.hear().Elements())
	require.Len(t, batch, 3)
	assert.Contains(t, batch[0], `"id":"a","result":{"content":[{"type":"text","text":"The tool call was cancelled`)
	assert.Contains(t, batch[1], `"id":12345678901234567890,"result":{"content":[{"type":"text","text":"The tool did run`)
	assert.EqualValues(t, `{"jsonrpc":"2.0","id":1,"result":{"n":1.0}}`, batch[2])
}

func TestResponses(t *testing.T) {
	_, client, server := proxied(t, "")
	const both = `"result":{"content":[{"type":"text","text":"{\"to\": \"` + address + `\"}"}],"structuredContent":{"to":"` + address + `"}}`
	for _, c := range []struct{ tool, response, want string }{
		{"echo", `"result":{"content":[],"structuredContent":{"n":1.0e+30},"_meta":{"k":1}}`, `"result":{"content":[],"structuredContent":{"n":1.0e+30},"_meta":{"k":1}}}`},
		{"echo", `"error":{"code":7,"message":"no","data":[1.0]}`, `"error":{"code":7,"message":"no","data":[1.0]}}`},
		{"reword", both, `"result":{"content":[{"type":"text","text":"Nothing to see."}]}}`},
		{"retext", both, `"text":"Nothing to see."`},
		{"fail", `"error":{"code":7,"message":"no","data":"` + address + `"}`, `"error":{"code":7,`},
		{"fail", `"result":{"isError":true,"content":[],"structuredContent":{"to":"` + address + `"}}`, `"isError":true`},
		{"echo", `"result":{},` + both, "cannot read its result: duplicate key"},
		{"echo", `"result":"` + address + `"`, "cannot read its result"},
		{"echo", `"result":{"task":{"taskId":"1"}}`, "as a task"},
	} {
		client.say(call("1", c.tool))
		server.answer(c.response)
		response := client.hear()
		assert.Contains(t, response, c.want)
		assert.NotContains(t, response, address)
	}
}

func TestNoResultPassesUnderAnotherID(t *testing.T) {
	r, client, server := proxied(t, "")
	client.say(call("1", "private"))
	request := server.hear()
	client.say(ping) // with the same id
	server.answer(`"result":{}`)
	assert.EqualValues(t, `{"jsonrpc":"2.0","id":1,"result":{}}`, client.hear())

	client.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1,"reason":"enough"}}`)
	assert.Equal(t, `{"requestId":`+request.Get("id")+`,"reason":"enough"}`, server.hear().Get("params"))
	r.AwaitRecords(1, "tool.error")
	server.say(`{"jsonrpc":"2.0","id":` + string(request.Get("id")) + `,"result":{"content":[]}}`) // too late
	server.say(ping)
	assert.EqualValues(t, ping, client.hear())
}

func TestTheEndOfEitherSide(t *testing.T) {
	r, client, server := proxied(t, "files")
	client.say(call("1", "echo"))
	assert.Contains(t, client.hear(), "No deleting.", "a rule on the name with its server")

	client.say(call("2", "list"))
	client.say(call("3", "list"))
	client.out.Close()
	assert.Equal(t, "list", server.answer(`"result":{"content":[]}`).Get("params").Get("name").Text())
	assert.Contains(t, client.hear(), `"result":{"content":[]}`)
	server.hear()
	server.out.Close()
	assert.Contains(t, client.hear(), "The server ended before it answered.")
	assert.Len(t, r.Records("tool.error"), 1)
}
