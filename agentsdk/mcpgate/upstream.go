package mcpgate

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/hookweir/hookweir/schema"
)

// upstream is the server's side of a proxy. Its requests have ids of their own,
// so whatever ids the client uses, and however late a result comes, none can
// reach the client as the response to something that is not judged.
type upstream struct {
	lineWriter
	prefix string        // of its ids
	ended  chan struct{} // closed when no more responses are read

	pendingMu sync.Mutex
	last      int
	pending   map[string]chan answer
}

// cancellation is the client's notification, as the cause of a context's end.
type cancellation struct{ notification schema.JSON }

func (cancellation) Error() string { return "The client cancelled the call." }

// exchange sends a request and waits for its response.
func (u *upstream) exchange(ctx context.Context, request schema.JSON) answer {
	if ctx.Err() != nil {
		return failure(codeInternal, "The call ended before it reached the server.")
	}
	answered := make(chan answer, 1)
	u.pendingMu.Lock()
	u.last++
	id := u.prefix + strconv.Itoa(u.last)
	u.pending[id] = answered
	u.pendingMu.Unlock()
	defer u.take(id)

	if u.send(request.With("id", schema.Text(id))) != nil {
		return failure(codeInternal, "The server takes no more requests.")
	}
	for done := ctx.Done(); ; done = nil { // any other cause stops only what is not yet sent
		select {
		case a := <-answered:
			return a
		case <-u.ended:
			if len(answered) == 0 {
				return failure(codeInternal, "The server ended before it answered.")
			}
		case <-done:
			if c, ok := errors.AsType[cancellation](context.Cause(ctx)); ok {
				_ = u.send(c.notification.With("params", c.notification.Get("params").With("requestId", schema.Text(id))))
				return failure(codeInternal, c.Error())
			}
		}
	}
}

func (u *upstream) take(id string) chan answer {
	u.pendingMu.Lock()
	defer u.pendingMu.Unlock()
	answered := u.pending[id]
	delete(u.pending, id)
	return answered
}

// claim takes the responses to its own requests out of a line, and returns the rest.
func (u *upstream) claim(line []byte) []byte {
	if !bytes.Contains(line, []byte(u.prefix)) {
		return line
	}
	text := schema.JSON(bytes.TrimPrefix(line, []byte(byteOrderMark)))
	if u.settle(text) {
		return nil
	}
	var rest []schema.JSON
	claimed := false
	for element := range text.Elements() {
		if u.settle(element) {
			claimed = true
		} else {
			rest = append(rest, element)
		}
	}
	switch {
	case !claimed:
		return line
	case rest == nil:
		return nil
	}
	return []byte(array(rest...) + "\n")
}

// settle reports whether unchecked text is a response to one of its requests.
func (u *upstream) settle(text schema.JSON) bool {
	id := text.Get("id").Text()
	if !strings.HasPrefix(id, u.prefix) || text.Get("method") != "" {
		return false
	}
	if answered := u.take(id); answered != nil {
		answered <- readAnswer(text)
	}
	return true
}

func readAnswer(unchecked schema.JSON) answer {
	text, err := schema.ParseJSON([]byte(unchecked))
	switch result, failed := text.Get("result"), text.Get("error"); {
	case err != nil:
		return unreadable(err)
	case failed.Kind() == schema.Object:
		return answer{err: failed}
	case result.Kind() != schema.Object:
		return unreadable(errors.New("it is not a JSON object"))
	default:
		return answer{result: result}
	}
}
