//go:build deploy

package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// applyConfig publishes a guard, and an observer so that there are gauges of one.
func applyConfig(t *testing.T, router *container) {
	t.Helper()
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	require.NoError(t, receiver.Listener.Close())
	receiver.Listener = listen(t, gateway+":0")
	receiver.Start()
	t.Cleanup(receiver.Close)
	must(t, fed(`
hooks: [{name: no-drop, events: [tool.before], tools: [drop], rule: {decision: deny}}]
observers: [{name: siem, http: {url: "`+receiver.URL+`"}}]`, router.exec("hookweir", "apply", "-")))
}

// assertGuards sends an event that the config allows, and one that it denies.
func assertGuards(t *testing.T, as func(words ...string) *exec.Cmd) {
	t.Helper()
	emit := func(tool string) (string, error) {
		return try(fed(`{"toolName":"`+tool+`"}`, as("hookweir", "emit", "tool.before", "--agent=shop", "--timeout=30s")))
	}
	outcome, err := emit("look")
	require.NoError(t, err)
	assert.Equal(t, "allow", gjson.Get(outcome, "decision").Str)
	outcome, err = emit("drop")
	require.Error(t, err)
	assert.Equal(t, `["deny","no-drop"]`, gjson.Get(outcome, "[decision,hook]").Raw)
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// publish passes connections on, as a published port does.
func publish(t *testing.T, from, to string) {
	listener := listen(t, from)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := net.Dial("tcp", to); err == nil {
				go pass(inner, outer)
				go pass(outer, inner)
			} else {
				outer.Close()
			}
		}
	}()
}

// composeUp runs the services as Compose reads them.
func composeUp(t *testing.T, dir string) map[string]*container {
	t.Helper()
	project := gjson.Parse(run(t, "docker-compose", "--project-directory", dir, "config", "--format=json"))
	services := map[string]*container{}
	for name, service := range project.Get("services").Map() {
		image := service.Get("image").Str
		if build := service.Get("build"); build.Exists() {
			require.Equal(t, dir+"/Dockerfile", filepath.Join(build.Get("context").Str, build.Get("dockerfile").Str))
			image = "hookweir"
		}
		c := newContainer(t, name, image)
		if command := service.Get("command"); command.IsArray() {
			c.args = texts(command)
		}
		if check := service.Get("healthcheck.test"); check.Exists() {
			c.healthcheck = texts(check)
		}
		for name, value := range service.Get("environment").Map() {
			c.env[name] = value.Str
		}
		for _, volume := range service.Get("volumes").Array() {
			if volume.Get("type").Str == "bind" {
				c.mount(volume.Get("source").Str, volume.Get("target").Str)
			} else {
				c.volume(volume.Get("target").Str)
			}
		}
		for _, path := range texts(service.Get("tmpfs")) {
			c.volume(path)
		}
		for _, secret := range service.Get("secrets").Array() {
			c.mount(project.Get("secrets").Map()[secret.Get("source").Str].Get("file").Str, secret.Get("target").Str)
		}
		for _, port := range service.Get("ports").Array() {
			publish(t, port.Get("host_ip").Str+":"+port.Get("published").Str, c.address+":"+port.Get("target").Raw)
		}
		services[name] = c
	}
	for _, dependent := range []bool{false, true} {
		var started []*container
		for name, c := range services {
			if project.Get("services").Map()[name].Get("depends_on").Exists() == dependent {
				c.start()
				started = append(started, c)
			}
		}
		for _, c := range started {
			c.awaitHealthy()
		}
	}
	return services
}

func TestComposeAsksForItsSecrets(t *testing.T) {
	_, err := try(exec.Command("docker-compose", "--project-directory", root+"/deploy", "--env-file", os.DevNull, "config"))
	assert.ErrorContains(t, err, "run secrets.sh first")
}

func TestCompose(t *testing.T) {
	dir := withSecrets(t)
	run(t, "docker-compose", "--project-directory", dir, "--profile=monitoring", "config", "--quiet")
	services := composeUp(t, dir)
	require.Len(t, services, 5)
	first, second := services["router-1"], services["router-2"]
	prometheus := startPrometheus(t, dir)

	applyConfig(t, first)
	key := must(t, second.exec("hookweir", "keys", "create", "shop", "--role=agent"))
	home := t.TempDir()
	laptop := func(words ...string) *exec.Cmd {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Env = []string{"HOME=" + home}
		return cmd
	}
	must(t, fed(key, laptop("hookweir", "login", "-", "--ca", dir+"/tls/ca.pem")))
	assertGuards(t, laptop)
	for _, port := range []string{"8470", "8480"} {
		assertServesHTTPS(t, "127.0.0.1:"+port, dir+"/tls/ca.pem")
	}
	_, err := try(fed("{}", first.exec("hookweir", "emit", "tool.before"))) // so that a series has a code
	require.ErrorContains(t, err, "invalid_event")
	prometheus.assertExportsAllThatIsQueried()

	for _, name := range []string{"router-1", "nats-1"} {
		require.NoError(t, services[name].process.Process.Signal(syscall.SIGTERM))
		require.NoError(t, services[name].process.Wait(), name)
	}
	second.awaitHealthy()
	assertGuards(t, laptop)
	assert.Len(t, strings.Split(must(t, second.exec("hookweir", "replay", "--caller=shop", "--json")), "\n"), 4)
	must(t, second.exec("hookweir", "audit", "verify"))
}

func assertServesHTTPS(t *testing.T, address, authority string) {
	t.Helper()
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM([]byte(read(t, authority))))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	response, err := client.Get("https://" + address + "/healthz")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
