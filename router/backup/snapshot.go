package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

// The client library has no snapshots, so this file speaks the server's protocol for them.

const (
	chunkSize = 128 << 10
	// stepTimeout bounds one request or chunk. A synced restore may take long over one.
	stepTimeout = 2 * time.Minute
	// A server may name a subject before the others of its cluster know that it listens there.
	interestWait = 5 * time.Second
)

// request sends a request to the server, and returns its reply unless that is a refusal.
func request(ctx context.Context, nc *nats.Conn, subject string, body []byte) (schema.JSON, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	msg, err := nc.RequestWithContext(ctx, subject, body)
	for began := time.Now(); errors.Is(err, nats.ErrNoResponders) && time.Since(began) < interestWait; {
		time.Sleep(20 * time.Millisecond)
		msg, err = nc.RequestWithContext(ctx, subject, body)
	}
	if err != nil {
		return "", err
	}
	reply := schema.JSON(msg.Data)
	if refusal := reply.Get("error"); refusal != "" {
		return "", errors.New(refusal.Get("description").Text())
	}
	return reply, nil
}

// snapshot writes a stream's messages, and notes its config and state.
func snapshot(ctx context.Context, nc *nats.Conn, s *Stream, w io.Writer) error {
	chunks, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return err
	}
	defer chunks.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	ask := fmt.Appendf(nil, `{"deliver_subject":%s,"chunk_size":%d,"no_consumers":true}`, schema.Text(chunks.Subject), chunkSize)
	reply, err := request(ctx, nc, jetstream.DefaultAPIPrefix+"STREAM.SNAPSHOT."+s.Name, ask)
	if err != nil {
		return err
	}
	s.Config, s.State = reply.Get("config"), reply.Get("state")
	for reconnects := nc.Stats().Reconnects; ; {
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		chunk, err := chunks.NextMsgWithContext(step)
		cancel()
		switch {
		case err != nil:
			return err
		case nc.Stats().Reconnects != reconnects: // chunks may have gone astray
			return nats.ErrDisconnected
		case len(chunk.Data) == 0 && cmp.Or(chunk.Header.Get("Status"), "204") == "204":
			return nil
		case len(chunk.Data) == 0:
			return errors.New(chunk.Header.Get("Description"))
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
		if chunk.Reply != "" {
			if err := chunk.Respond(nil); err != nil {
				return err
			}
		}
	}
}

// restore makes a stream from its snapshot.
func restore(ctx context.Context, nc *nats.Conn, s Stream, replicas int, r io.Reader) error {
	config := s.Config.With("num_replicas", schema.JSON(fmt.Sprint(replicas))).With("placement", "")
	reply, err := request(ctx, nc, jetstream.DefaultAPIPrefix+"STREAM.RESTORE."+s.Name, fmt.Appendf(nil, `{"config":%s,"state":%s}`, config, s.State))
	if err != nil {
		return err
	}
	subject, chunk := reply.Get("deliver_subject").Text(), make([]byte, chunkSize)
	for {
		n, err := io.ReadFull(r, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if _, err := request(ctx, nc, subject, chunk[:n]); err != nil || n == 0 { // an empty chunk is the end
			return err
		}
	}
}
