//go:build chaos && linux

package chaos

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

// network carries the traffic between NATS servers, and can cut one off. Like a
// real partition it closes nothing: bytes just stop arriving.
type network struct {
	cut atomic.Pointer[nodetest.NATS]
}

// interpose puts a proxy before each server's route port. The servers run the
// shipped files with one more line, so that they gossip the proxies' addresses.
func (w *network) interpose(t *testing.T, c *nodetest.Cluster) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(c.Nodes[0].Config))))
	routes, err := os.ReadFile(filepath.Join(dir, "routes.conf"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "routes.conf"), append(routes, "\nadvertise: $PROXY\n"...), 0o600))

	for _, n := range c.Nodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { listener.Close() })
		n.Config, n.Env["PROXY"] = filepath.Join(dir, filepath.Base(n.Config)), listener.Addr().String()
		for _, other := range c.Nodes {
			other.Env["NATS_ROUTES"] = strings.Replace(other.Env["NATS_ROUTES"], n.Route, n.Env["PROXY"], 1)
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go w.carry(conn, n, c.Nodes)
			}
		}()
	}
}

var serverName = regexp.MustCompile(`"server_name":"([^"]+)"`)

// speaker returns the first server that the text names: news of others may follow.
func speaker(text []byte, all []*nodetest.NATS) *nodetest.NATS {
	name := serverName.FindSubmatch(text)
	for _, server := range all {
		if name != nil && server.Name == string(name[1]) {
			return server
		}
	}
	return nil
}

func (w *network) carry(near net.Conn, to *nodetest.NATS, all []*nodetest.NATS) {
	defer near.Close()
	far, err := net.Dial("tcp", to.Route)
	if err != nil {
		return
	}
	defer far.Close()
	var from atomic.Pointer[nodetest.NATS] // known from its first words
	severed := func() bool {
		cut := w.cut.Load()
		return cut != nil && (cut == to || cut == from.Load())
	}
	ended := make(chan struct{}, 2)
	pump := func(dst, src net.Conn) {
		defer func() { ended <- struct{}{} }()
		for buffer := make([]byte, 32<<10); ; {
			n, err := src.Read(buffer)
			if src == near && from.Load() == nil {
				from.Store(speaker(buffer[:n], all))
			}
			for severed() {
				time.Sleep(20 * time.Millisecond)
			}
			if _, failed := dst.Write(buffer[:n]); failed != nil || err != nil {
				return
			}
		}
	}
	go pump(far, near)
	go pump(near, far)
	<-ended
}
