package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

func (n *Node) serveHTTP(context.Context) error {
	listener, err := net.Listen("tcp", n.HTTP)
	if err != nil {
		return fmt.Errorf("listening for HTTP (choose another address with --http): %w", err)
	}
	n.HTTPURL = "http://" + listener.Addr().String()
	if secure := n.door.certificate.Config(); secure != nil {
		secure.NextProtos = []string{"h2", "http/1.1"}
		n.HTTPURL = "https://" + n.door.certificate.Address(listener.Addr().String())
		listener = tls.NewListener(listener, secure)
	}
	// Waits and live pages end with this context; events do not look at it.
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: &n.routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(n.Log.Handler(), slog.LevelDebug),
	}
	go server.Serve(listener) //nolint:errcheck // it returns only on shutdown
	n.onStop(func() {
		cancel()
		drain, stop := context.WithTimeout(context.Background(), 30*time.Second)
		defer stop()
		if server.Shutdown(drain) != nil {
			server.Close()
		}
	})
	return nil
}
