package cluster

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natsext"
)

const (
	// rollCall is answered by every server within reach, in any account.
	rollCall       = "$SYS.REQ.ACCOUNT.PING.STATZ"
	rollCallEvery  = time.Second
	firstCallEvery = 10 * time.Second
	// strikes is how many roll calls in a row must find a minority.
	strikes = 3
)

// KeepToMajority moves a connection off a server that no longer reaches enough
// others to store a write with that many replicas. Such a server still answers
// pings. It returns when the connection is closed.
func KeepToMajority(nc *nats.Conn, replicas int, log *slog.Logger) {
	quorum := replicas/2 + 1
	for !nc.IsClosed() && callRoll(nc) < quorum {
		time.Sleep(firstCallEvery) // perhaps this user may not ask, and then silence means nothing
	}
	for struck := 0; !nc.IsClosed(); {
		if heard := callRoll(nc); heard == 0 || heard >= quorum {
			struck = 0
		} else if struck++; struck == strikes {
			log.Warn("leaving a NATS server that is cut off from its cluster", "server", nc.ConnectedServerName(), "connection", nc.Opts.Name)
			struck = 0
			_ = nc.ForceReconnect() // it fails only on a closed connection
		}
	}
}

// callRoll takes a whole period, and returns how many servers answered.
func callRoll(nc *nats.Conn) (heard int) {
	ctx, cancel := context.WithTimeout(context.Background(), rollCallEvery)
	defer cancel()
	if replies, err := natsext.RequestMany(ctx, nc, rollCall, []byte(`{"include_unused":true}`)); err == nil {
		for _, err := range replies {
			if err != nil {
				break
			}
			heard++
		}
	}
	<-ctx.Done()
	return heard
}
