//go:build chaos && linux

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// sender repeats one event as cheaply as it can, so that the router is what runs out.
type sender struct {
	t     *testing.T
	conn  *bus.Conn
	event *schema.Event
	msg   *nats.Msg
}

func newSender(t *testing.T, r *router, key, tool, arguments string) *sender {
	e := nodetest.Event(schema.EventToolBefore, schema.JSON(fmt.Sprintf(`{"toolName":%q,"arguments":%s}`, tool, arguments)))
	e.Timeout = schema.DefaultTimeout
	url := issue(t, nodetest.Dial(t, r.adminURL()), key, api.RoleAgent).URL
	return &sender{t, nodetest.Dial(t, url), e, schema.NewMessage(schema.AgentSubject(key, key, e.Name), e.Encode())}
}

// answers are how long each took, by code. An event that was judged has none.
type answers struct {
	sent int
	took map[schema.Code][]time.Duration
}

const judged schema.Code = ""

func (a answers) count(code schema.Code) int { return len(a.took[code]) }

func (a answers) String() string {
	text := fmt.Sprint(a.sent, " sent")
	for _, code := range append([]schema.Code{judged}, schema.Codes...) {
		if took := a.took[code]; len(took) > 0 {
			text += fmt.Sprintf("; %d %s (median %d ms, p99 %d ms)", len(took), cmp.Or(code, "judged"), quantile(took, 0.5).Milliseconds(), quantile(took, 0.99).Milliseconds())
		}
	}
	return text
}

func (s *sender) code(reply *nats.Msg) schema.Code {
	outcome, err := schema.ParseOutcome(reply.Data, s.event.ID)
	if err != nil {
		return schema.CodeRouterUnreachable
	}
	return outcome.Code
}

// offer sends at a steady rate without waiting, and then gives the last answers their deadline.
func (s *sender) offer(perSecond int, lasting time.Duration) answers {
	var mu sync.Mutex
	var heard atomic.Int64
	a, began, inbox := answers{took: map[schema.Code][]time.Duration{}}, time.Now(), s.conn.NewInbox()+"."
	sub, err := s.conn.Subscribe(inbox+"*", func(reply *nats.Msg) {
		sent, _ := strconv.ParseInt(strings.TrimPrefix(reply.Subject, inbox), 10, 64)
		code := s.code(reply)
		mu.Lock()
		defer mu.Unlock()
		a.took[code] = append(a.took[code], time.Since(began)-time.Duration(sent))
		heard.Add(1)
	})
	require.NoError(s.t, err)
	sent := 0
	for ; time.Since(began) < lasting; time.Sleep(time.Millisecond) {
		for ; float64(sent) < time.Since(began).Seconds()*float64(perSecond) && time.Since(began) < lasting; sent++ {
			msg := &nats.Msg{Subject: s.msg.Subject, Header: s.msg.Header, Data: s.msg.Data, Reply: inbox + strconv.FormatInt(int64(time.Since(began)), 10)}
			require.NoError(s.t, s.conn.PublishMsg(msg))
		}
	}
	for deadline := time.Now().Add(s.event.Timeout); int(heard.Load()) < sent && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	require.NoError(s.t, sub.Unsubscribe())
	mu.Lock()
	defer mu.Unlock()
	return answers{sent, maps.Clone(a.took)}
}

// crowd is callers who each send again as soon as they are answered, and at least once.
func (s *sender) crowd(callers int, lasting time.Duration) answers {
	var mu sync.Mutex
	var all sync.WaitGroup
	a, end := answers{took: map[schema.Code][]time.Duration{}}, time.Now().Add(lasting)
	for range callers {
		all.Go(func() {
			for again := true; again; again = time.Now().Before(end) {
				ctx, cancel := context.WithTimeout(s.t.Context(), s.event.Timeout)
				began, code := time.Now(), schema.CodeRouterUnreachable
				if reply, err := s.conn.RequestMsgWithContext(ctx, s.msg); err == nil {
					code = s.code(reply)
				}
				cancel()
				mu.Lock()
				a.sent, a.took[code] = a.sent+1, append(a.took[code], time.Since(began))
				mu.Unlock()
			}
		})
	}
	all.Wait()
	return a
}
