package mcpgate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

// EventRefused records a message that the proxy would not pass on.
const EventRefused schema.Name = "custom.hookweir.mcp.refused"

const (
	byteOrderMark = "\ufeff"
	// lastCalls is how long calls may still be judged once the client's input has ended.
	lastCalls = schema.DefaultTimeout
)

// Peer is one end of a proxy, which speaks MCP as lines of JSON.
type Peer struct {
	From io.Reader
	To   io.WriteCloser
}

// Proxy carries messages between a client and a server until the server's output
// or ctx ends, and returns once every call is on record. It judges tool calls,
// refuses what might be one, and passes all else on byte for byte. When the
// client's input ends it closes the server's. A read may outlast it.
func (g Gate) Proxy(ctx context.Context, client, server Peer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := &proxy{
		Gate: g, client: lineWriter{to: client.To}, open: map[schema.JSON]*context.CancelCauseFunc{},
		server: upstream{
			lineWriter: lineWriter{to: server.To}, prefix: "hookweir-" + schema.NewID() + "-",
			ended: make(chan struct{}), pending: map[string]chan answer{},
		},
	}
	failed, finished := make(chan error, 1), make(chan error, 1)
	go func() {
		calls, abandon := context.WithCancel(ctx)
		if err := eachLine(client.From, func(line []byte) { p.fromClient(calls, line) }); err != nil {
			failed <- fmt.Errorf("reading from the client: %w", err)
		}
		grace, over := context.WithTimeout(ctx, lastCalls)
		go func() { p.work.Wait(); over() }()
		<-grace.Done()
		abandon() // an approval that comes now must not run a tool for nobody
		_ = server.To.Close()
	}()
	go func() {
		finished <- eachLine(server.From, func(line []byte) {
			if rest := p.server.claim(line); rest != nil {
				_ = p.client.write(rest) // a client that is gone ends its input too
			}
		})
	}()

	var err error
	select {
	case err = <-finished:
	case err = <-failed:
	case <-ctx.Done():
	}
	p.mu.Lock()
	stop() // under the lock, so that no work starts after the wait
	p.mu.Unlock()
	close(p.server.ended)
	p.work.Wait()
	return err
}

type proxy struct {
	Gate
	client lineWriter
	server upstream
	work   sync.WaitGroup

	mu   sync.Mutex
	open map[schema.JSON]*context.CancelCauseFunc // by the client's id
}

func (p *proxy) fromClient(ctx context.Context, line []byte) {
	if line = bytes.TrimPrefix(line, []byte(byteOrderMark)); len(line) == 0 {
		return
	}
	messages, batch, err := readLine(line)
	if err != nil {
		messages = []message{{text: schema.JSON(line), doubt: unparsed{err}}}
	}
	if !slices.ContainsFunc(messages, p.concerns) {
		_ = p.server.write(line) // a server that is gone ends its output too
		return
	}
	// A batch is taken apart, and its responses are put together again.
	var tasks []func() schema.JSON
	for _, m := range messages {
		switch {
		case m.doubt != nil:
			tasks = append(tasks, func() schema.JSON { return p.refuse(ctx, m) })
		case m.isRequest():
			tasks = append(tasks, p.begin(ctx, m))
		case !p.cancel(m):
			_ = p.server.send(m.text)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() == nil {
		p.work.Go(func() { p.respond(tasks, batch) })
	}
}

func (p *proxy) concerns(m message) bool {
	return m.doubt != nil || m.method == methodCall || p.cancelled(m) != nil
}

func (p *proxy) respond(tasks []func() schema.JSON, batch bool) {
	responses := make([]schema.JSON, len(tasks))
	var running sync.WaitGroup
	for i, task := range tasks {
		running.Go(func() { responses[i] = task() })
	}
	running.Wait()
	switch responses = slices.DeleteFunc(responses, func(r schema.JSON) bool { return r == "" }); {
	case len(responses) == 0:
	case batch:
		_ = p.client.send(array(responses...))
	default:
		_ = p.client.send(responses[0])
	}
}

// begin lets a request be cancelled from now on, and returns the work of
// answering it. A request that the client cancelled has no response.
func (p *proxy) begin(ctx context.Context, m message) func() schema.JSON {
	ctx, cancel := context.WithCancelCause(ctx)
	key := keyOf(m.id)
	p.mu.Lock()
	p.open[key] = &cancel
	p.mu.Unlock()
	return func() schema.JSON {
		a := p.answer(ctx, m)
		p.mu.Lock()
		defer p.mu.Unlock()
		if cancel(nil); p.open[key] == &cancel {
			delete(p.open, key)
		}
		if _, cancelled := errors.AsType[cancellation](context.Cause(ctx)); cancelled {
			return ""
		}
		return response(m.id, a)
	}
}

func (p *proxy) answer(ctx context.Context, m message) answer {
	if m.method != methodCall {
		return p.server.exchange(ctx, m.text)
	}
	return p.call(ctx, m.params, func(ctx context.Context, arguments schema.JSON) answer {
		return p.server.exchange(ctx, m.text.With("params", m.params.With("arguments", arguments)))
	})
}

// keyOf gives the spellings of one string id one key.
func keyOf(id schema.JSON) schema.JSON {
	if id.Kind() == schema.String {
		return schema.Text(id.Text())
	}
	return id
}

// cancelled returns how to end the open request that m cancels, if it cancels one.
func (p *proxy) cancelled(m message) *context.CancelCauseFunc {
	if m.method != "notifications/cancelled" {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open[keyOf(m.text.Get("params").Get("requestId"))]
}

func (p *proxy) cancel(m message) bool {
	end := p.cancelled(m)
	if end != nil {
		(*end)(cancellation{m.text})
	}
	return end != nil
}

// unparsed is the doubt about a line that is not JSON.
type unparsed struct{ error }

// refuse records a message that is in doubt, without its content, and returns
// the response. A notification has none.
func (p *proxy) refuse(ctx context.Context, m message) schema.JSON {
	reason := "hookweir did not pass this message on: " + m.doubt.Error()
	payload := empty.With("digest", schema.Text(schema.Digest([]byte(m.text))))
	reported := empty.With("decision", schema.Text(string(schema.Deny))).With("code", schema.Text(string(schema.CodeInvalidEvent))).With("reason", schema.Text(reason))
	p.Agent.Emit(context.WithoutCancel(ctx), &schema.Event{
		Name: EventRefused, Session: agentsdk.From(ctx).Session, Data: empty.With("payload", payload).With("reported", reported),
	})
	switch _, garbled := errors.AsType[unparsed](m.doubt); {
	case garbled:
		return response("", failure(codeParse, reason))
	case m.method != "" && m.id == "":
		return ""
	default:
		return response(m.id, failure(codeInvalidRequest, reason))
	}
}
