package nodetest

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/schema"
)

// natsConfigVariable turns a test binary into a NATS server, so that a cluster
// is made of real processes and needs nothing installed.
const natsConfigVariable = "NODETEST_NATS_CONFIG"

func init() {
	file := os.Getenv(natsConfigVariable)
	if file == "" {
		return
	}
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s, err := server.NewServer(options)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s.ConfigureLogger()
	s.Start()
	_, _ = io.Copy(io.Discard, os.Stdin) // which ends with the test's process, however that ends
	os.Exit(0)
}

// Cluster is three NATS processes that run the files in deploy/nats.
type Cluster struct {
	Nodes   []*NATS
	Options node.ClusterOptions // with which a router joins
	t       testing.TB
}

// NATS is one server of a [Cluster].
type NATS struct {
	Name                   string
	Listen, Route, Monitor string            // host:port
	Config                 string            // its file
	Env                    map[string]string // the variables that the file reads
	Prefix                 []string          // a command to run it under, such as ip netns exec NAME
	Log                    string            // the file with its output
	Process                *os.Process       // for signals; nil while it is down

	cmd *exec.Cmd
	t   testing.TB
}

// StartCluster returns a cluster that has elected a leader, and stops with the
// test. Adjust may change the nodes before they start.
func StartCluster(t testing.TB, adjust ...func(*Cluster)) *Cluster {
	t.Helper()
	issuer, err := cluster.NewIssuer()
	require.NoError(t, err)
	_, here, _, _ := runtime.Caller(0)
	dir, routePassword, routerPassword := t.TempDir(), "pw"+schema.NewID(), "pw"+schema.NewID()

	c := &Cluster{t: t}
	var routes, urls []string
	for i := range 3 {
		n := &NATS{Name: "nats-" + strconv.Itoa(i+1), Listen: FreeAddress(t), Route: FreeAddress(t), Monitor: FreeAddress(t), t: t}
		n.Config, n.Log = filepath.Join(filepath.Dir(here), "..", "..", "..", "deploy", "nats", "node.conf"), filepath.Join(dir, n.Name+".log")
		routes, urls = append(routes, "nats://route:"+routePassword+"@"+n.Route), append(urls, "nats://hookweir:"+routerPassword+"@"+n.Listen)
		c.Nodes = append(c.Nodes, n)
	}
	c.Options = node.ClusterOptions{NATS: strings.Join(urls, ","), CalloutSeed: issuer.Seed}
	for _, n := range c.Nodes {
		n.Env = map[string]string{
			"NATS_NAME": n.Name, "NATS_LISTEN": n.Listen, "NATS_CLUSTER_LISTEN": n.Route, "NATS_MONITOR": n.Monitor,
			"NATS_STORE": "'" + filepath.Join(dir, n.Name) + "'", "NATS_ROUTES": "[" + strings.Join(routes, ", ") + "]",
			"NATS_ROUTE_PASSWORD": routePassword, "NATS_ROUTER_PASSWORD": routerPassword, "NATS_CALLOUT_ISSUER": issuer.Public,
		}
	}
	for _, change := range adjust {
		change(c)
	}
	for _, n := range c.Nodes {
		n.Start()
		t.Cleanup(n.Kill)
	}
	for _, n := range c.Nodes {
		n.AwaitHealthy()
	}
	return c
}

// Join is an adjustment for [Start] that puts the router on the cluster.
func (c *Cluster) Join(o *node.Options) { o.ClusterOptions = c.Options }

// Environ returns the variables with which "hookweir serve" joins the cluster.
func (c *Cluster) Environ() []string {
	return []string{"HOOKWEIR_NATS=" + c.Options.NATS, "HOOKWEIR_CALLOUT_SEED=" + c.Options.CalloutSeed, "HOOKWEIR_NATS_CA=" + c.Options.NATSCa}
}

// Leader waits until a stream has a leader, and returns it.
func (c *Cluster) Leader(stream string) (leader *NATS) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		for _, n := range c.Nodes {
			state, _ := n.get("/jsz?accounts=true&streams=true")
			if gjson.Get(string(state), fmt.Sprintf(`account_details.#(name=="HOOKS").stream_detail.#(name==%q).cluster.leader`, stream)).Str == n.Name {
				leader = n
			}
		}
		return leader != nil
	}, Patience, 50*time.Millisecond, "stream %s has no leader", stream)
	return leader
}

// Start starts the process, on the data that it had, and does not wait for it.
func (n *NATS) Start() {
	n.t.Helper()
	self, err := os.Executable()
	require.NoError(n.t, err)
	output, err := os.OpenFile(n.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(n.t, err)
	defer output.Close()

	command := slices.Concat(n.Prefix, []string{self})
	n.cmd = exec.Command(command[0], command[1:]...)
	n.cmd.Stdout, n.cmd.Stderr = output, output
	n.cmd.Env = append(os.Environ(), natsConfigVariable+"="+n.Config)
	for name, value := range n.Env {
		n.cmd.Env = append(n.cmd.Env, name+"="+value)
	}
	_, err = n.cmd.StdinPipe()
	require.NoError(n.t, err)
	require.NoError(n.t, n.cmd.Start())
	n.Process = n.cmd.Process
}

// Kill ends the process at once.
func (n *NATS) Kill() { n.Stop(os.Kill) }

// Stop sends the process a signal, and waits for its end.
func (n *NATS) Stop(signal os.Signal) {
	if n.Process != nil {
		_ = n.Process.Signal(signal) // it may have ended by itself
		_ = n.cmd.Wait()
		n.Process = nil
	}
}

// AwaitHealthy waits until the server has caught up with the cluster.
func (n *NATS) AwaitHealthy() {
	n.t.Helper()
	for deadline := time.Now().Add(2 * Patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, ok := n.get("/healthz"); ok {
			return
		}
	}
	output, _ := os.ReadFile(n.Log)
	require.FailNow(n.t, n.Name+" is not healthy", "%s", output)
}

func (n *NATS) get(path string) (schema.JSON, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.Monitor+path, nil)
	if err != nil {
		return "", false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return schema.JSON(body), err == nil && response.StatusCode == http.StatusOK
}

// FreeAddress returns a loopback address for a listener that must be known in
// advance. Its port is below those that systems hand out, so it stays free.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(22000))
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	require.FailNow(t, "no free port")
	return ""
}
