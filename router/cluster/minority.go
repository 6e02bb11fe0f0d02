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
	rollCall      = "$SYS.REQ.ACCOUNT.PING.STATZ"
	rollCallEvery = time.Second
	// strikes is how many roll calls in a row must find a minority.
	strikes = 3
)

// KeepToMajority moves a connection off a server that has been cut off from
// most of its cluster. Such a server still answers pings, but can store nothing.
// It returns when the connection is closed.
func KeepToMajority(nc *nats.Conn, log *slog.Logger) {
	for most, struck := 0, 0; !nc.IsClosed(); {
		heard := callRoll(nc)
		if most = max(most, heard); most == 0 { // perhaps this user may not ask
			time.Sleep(time.Minute)
		}
		if struck++; heard == 0 || 2*heard >= most {
			struck = 0
		}
		if struck == strikes {
			log.Warn("leaving a NATS server that is cut off from its cluster", "server", nc.ConnectedServerName(), "connection", nc.Opts.Name)
			most, struck = heard, 0 // once is enough: the cluster may have shrunk for good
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
