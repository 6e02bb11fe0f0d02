package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natsext"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
)

// The services that deploy/nats/accounts.conf imports from the system account.
const (
	listConnections = "hooks.servers.CONNZ"
	showJetStream   = "hooks.servers.JSZ"
	kickPrefix      = "hooks.servers.KICK."
)

// gatherFor is how long answers are gathered: nobody says how many servers there are.
const gatherFor = 3 * time.Second

// answer is one server's reply to a request of the system account.
type answer[Data any] struct {
	Server struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"server"`
	Data Data `json:"data"`
}

// askAll passes on every server's answer as it comes.
func askAll[Data any](ctx context.Context, nc *nats.Conn, subject, request string, each func(answer[Data]) error, options ...natsext.RequestManyOpt) error {
	ctx, cancel := context.WithTimeout(ctx, gatherFor)
	defer cancel()
	replies, err := natsext.RequestMany(ctx, nc, subject, []byte(request), options...)
	if err != nil {
		return err
	}
	outcome := errors.New("no server answered " + subject)
	for reply, err := range replies {
		if err != nil {
			break
		}
		var a answer[Data]
		if err := schema.JSON(reply.Data).Decode(&a); err != nil {
			return fmt.Errorf("reading the answer to %s: %w", subject, err)
		}
		if outcome = each(a); outcome != nil {
			break
		}
	}
	return outcome
}

func checkSync(ctx context.Context, nc *nats.Conn, log *slog.Logger) {
	type jetStream struct {
		Disabled bool `json:"disabled"`
		Config   struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
	}
	err := askAll(ctx, nc, showJetStream, "{}", func(a answer[jetStream]) error {
		if !a.Data.Disabled && !a.Data.Config.SyncAlways {
			log.Warn("a NATS server does not sync every write, so a power cut can lose records that were answered: set sync_interval to always", "server", a.Server.Name)
		}
		return nil
	}, natsext.RequestManyStall(200*time.Millisecond))
	if err != nil {
		log.Warn("cannot see whether the NATS servers sync every write: make sure that sync_interval is always", "error", err)
	}
}

// checkCut proves that the services are there with which [Cut] works.
func checkCut(ctx context.Context, nc *nats.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, 2*gatherFor)
	defer cancel()
	for subject, harmless := range map[string]string{listConnections: `{"limit":1}`, kickPrefix + nc.ConnectedServerId(): `{"cid":0}`} {
		if _, err := nc.RequestWithContext(ctx, subject, []byte(harmless)); err != nil {
			return fmt.Errorf("a revoked key could not be cut off, since %s is not answered (%w): import it as deploy/nats/accounts.conf does", subject, err)
		}
	}
	return nil
}

// Cut closes, on every server, the connections whose secret has ended.
func Cut(ctx context.Context, nc *nats.Conn, keys *access.Directory) error {
	type connections struct {
		List []struct {
			ID   uint64 `json:"cid"`
			User string `json:"authorized_user"`
		} `json:"connections"`
	}
	return askAll(ctx, nc, listConnections, fmt.Sprintf(`{"auth":true,"limit":%d}`, math.MaxInt32), func(a answer[connections]) error {
		for _, conn := range a.Data.List {
			if !keys.Ended(conn.User) {
				continue
			}
			// Nobody waits for the reply: the next round sees whether it is gone.
			if err := nc.PublishRequest(kickPrefix+a.Server.ID, nc.NewInbox(), fmt.Appendf(nil, `{"cid":%d}`, conn.ID)); err != nil {
				return err
			}
		}
		return nil
	})
}
