//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/hookweir/hookweir/schema"
)

// model is a scripted language model on loopback. It asks for one shell command
// a turn, then says that it is done, and keeps all that it is sent.
type model struct {
	url string

	mu       sync.Mutex
	requests []string
	turns    int
}

// stream returns the server-sent events of one turn in a provider's protocol.
// Without a command, the turn is a last word.
type stream func(turn int, command string) []string

func newModel(t *testing.T, speak stream, commands ...string) *model {
	m := new(model)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.requests = append(m.requests, string(body))
		command := ""
		if tools := schema.JSON(body).Get("tools"); len(tools) > len("[]") { // side requests, as for a title, offer none
			if m.turns < len(commands) {
				command = commands[m.turns]
			}
			m.turns++
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range speak(len(m.requests), command) {
			if kind := schema.JSON(event).Get("type"); kind != "" {
				fmt.Fprintf(w, "event: %s\n", kind.Text())
			}
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// heard reports whether the text was in any request.
func (m *model) heard(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

func arguments(key, command string) schema.JSON {
	return schema.JSON("{}").With(key, schema.Text(command))
}

func geminiStream(_ int, command string) []string {
	part := `{"text":"All done."}`
	if command != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":"run_shell_command","args":%s}}`, arguments("command", command))
	}
	return []string{fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`, part)}
}

func responsesStream(turn int, command string) []string {
	item := fmt.Sprintf(`{"type":"message","id":"m%d","role":"assistant","content":[{"type":"output_text","text":"All done."}]}`, turn)
	if command != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"c%d","name":"exec_command","arguments":%s}`, turn, schema.Text(string(arguments("cmd", command))))
	}
	return []string{
		fmt.Sprintf(`{"type":"response.created","response":{"id":"r%d"}}`, turn),
		fmt.Sprintf(`{"type":"response.output_item.done","item":%s}`, item),
		fmt.Sprintf(`{"type":"response.completed","response":{"id":"r%d"}}`, turn),
	}
}

func messagesStream(turn int, command string) []string {
	block, delta, end := `{"type":"text","text":""}`, `{"type":"text_delta","text":"All done."}`, "end_turn"
	if command != "" {
		block, end = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{}}`, turn), "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, schema.Text(string(arguments("command", command))))
	}
	return []string{
		fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`, turn),
		fmt.Sprintf(`{"type":"content_block_start","index":0,"content_block":%s}`, block),
		fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":%s}`, delta),
		`{"type":"content_block_stop","index":0}`,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":1}}`, end),
		`{"type":"message_stop"}`,
	}
}

func chatStream(turn int, command string) []string {
	delta, end := `{"role":"assistant","content":"All done."}`, "stop"
	if command != "" {
		call := schema.Text(string(arguments("command", command).With("description", `"A step"`)))
		delta = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":"c%d","type":"function","function":{"name":"bash","arguments":%s}}]}`, turn, call)
		end = "tool_calls"
	}
	const chunk = `{"id":"r%d","object":"chat.completion.chunk","created":1,"model":"mock","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}`
	return []string{fmt.Sprintf(chunk, turn, delta, "null"), fmt.Sprintf(chunk, turn, "{}", schema.Text(end)), "[DONE]"}
}
