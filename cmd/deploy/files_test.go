//go:build deploy

package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShellScripts(t *testing.T) {
	scripts, err := filepath.Glob(root + "/deploy/*.sh")
	require.NoError(t, err)
	run(t, "shellcheck", scripts...)
}

func TestSecretsAreKeptWhenTheCertificateIsRenewed(t *testing.T) {
	dir := withSecrets(t)
	lasting := func() string { return run(t, "cat", dir+"/.env", dir+"/tls/ca.pem", dir+"/tls/key.pem") }
	before := lasting()
	run(t, dir+"/secrets.sh", "hooks.example.com", "192.0.2.7", "2001:db8::7")
	assert.Equal(t, before, lasting())
	assert.Equal(t, "600\n700\n600", run(t, "stat", "--format=%a", dir+"/.env", dir+"/tls", dir+"/tls/ca-key.pem"))
	for _, name := range [][2]string{{"-verify_hostname", "hooks.example.com"}, {"-verify_ip", "192.0.2.7"}, {"-verify_ip", "2001:db8::7"}} {
		run(t, "openssl", "verify", "-CAfile", dir+"/tls/ca.pem", name[0], name[1], dir+"/tls/cert.pem")
	}
}

func TestSystemdUnit(t *testing.T) {
	installed := strings.ReplaceAll(read(t, root+"/deploy/systemd/hookweir.service"), "/usr/local/bin", bin)
	unit := write(t, filepath.Join(t.TempDir(), "hookweir.service"), installed)
	// It only warns of a key or a value that it does not know.
	warnings, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput()
	require.NoError(t, err, "%s", warnings)
	assert.Empty(t, string(warnings))
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit)
}

func TestPrometheusFiles(t *testing.T) {
	dir := root + "/deploy/prometheus/"
	run(t, "promtool", "check", "config", dir+"prometheus.yml")
	run(t, "promtool", "test", "rules", dir+"alerts_test.yml")
	for _, rule := range alerts(t) {
		assert.Contains(t, read(t, dir+"alerts_test.yml"), `alertname="`+rule.Alert+`"`, "each alert is seen to fire")
	}
}

func TestImage(t *testing.T) {
	c := newContainer(t, "router-1", "hookweir")
	assert.Equal(t, "10001", must(t, c.exec("id", "-u")))
	assert.Contains(t, must(t, c.exec("hookweir", "version")), imageVersion)
	assert.FileExists(t, c.root+"/usr/local/bin/hookweir-hook")
	volume := c.volume("/var/lib/hookweir")
	assert.Equal(t, c.user, run(t, "stat", "--format=%u:%g", volume))
	run(t, "mount", "-t", "tmpfs", "-o", "size=64m", "small", volume)
	_, err := try(c.exec("hookweir", "serve"))
	require.ErrorContains(t, err, "--tls-cert", "it listens beyond loopback")

	dir := withSecrets(t)
	for _, file := range []string{"/tls/cert.pem", "/tls/key.pem"} {
		c.mount(dir+file, file)
	}
	c.env["HOOKWEIR_TLS_CERT"], c.env["HOOKWEIR_TLS_KEY"] = "/tls/cert.pem", "/tls/key.pem"
	c.env["HOOKWEIR_ADVERTISE"] = "tls://hooks.example.com"
	c.start()
	c.awaitHealthy()
	applyConfig(t, c)
	assertGuards(t, c.exec)
	assert.Regexp(t, `^tls://shop:\S+@hooks.example.com:4222$`, must(t, c.exec("hookweir", "keys", "create", "shop", "--role=agent")))

	_, err = try(exec.Command("cp", "/dev/zero", volume+"/filler"))
	require.ErrorContains(t, err, "No space left")
	_, err = try(c.exec(c.healthcheck[1:]...))
	assert.ErrorContains(t, err, "503")
	_, err = try(fed(`{"toolName":"look"}`, c.exec("hookweir", "emit", "tool.before")))
	assert.ErrorContains(t, err, "audit_unavailable")
	run(t, "rm", volume+"/filler")
	c.awaitHealthy()
	assertGuards(t, c.exec)
}
