package broker

import (
	"io"
	"net"
	"time"
)

// OpenDoor listens on loopback without TLS, for the clients on the router's own
// host: a certificate seldom names 127.0.0.1, and they may not trust its
// authority. It takes the preferred address if that is free, and returns the
// one that it took. The door closes with the server.
func (b *Broker) OpenDoor(preferred string) (address string, err error) {
	_, port, _ := net.SplitHostPort(preferred) // no port picks a free one
	if b.door, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", port)); err != nil {
		if b.door, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return "", err
		}
	}
	go func() {
		for b.server.Running() {
			if client, err := b.door.Accept(); err == nil {
				go b.letIn(client)
			} else {
				time.Sleep(50 * time.Millisecond) // out of file descriptors, or shutting down
			}
		}
	}()
	return b.door.Addr().String(), nil
}

func (b *Broker) letIn(client net.Conn) {
	defer client.Close()
	inside, err := b.server.InProcessConn()
	if err != nil {
		return
	}
	// Either side's end ends both, and is all that an error here means.
	go func() {
		defer inside.Close()
		_, _ = io.Copy(inside, client)
	}()
	_, _ = io.Copy(client, inside)
}
