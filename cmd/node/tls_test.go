package node_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func securedBy(c nodetest.Certificate) func(*node.Options) {
	return func(o *node.Options) { o.TLSCert, o.TLSKey = c.Cert, c.Key }
}

func TestBothListenersServeTheCertificateAndItsRenewal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certificate := nodetest.WriteCertificate(t, dir, "127.0.0.1")
	r := nodetest.Start(t, "", securedBy(certificate))
	url := r.Key("laptop", api.RoleAgent)
	_, untrusted := bus.Dial(bus.Address{URL: url}, nil)
	assert.ErrorContains(t, untrusted, "certificate")

	trusted := func() bool {
		conn, err := bus.Dial(bus.Address{URL: url, CA: certificate.Cert}, nil)
		if err != nil {
			return false
		}
		defer conn.Close()
		pem, _ := os.ReadFile(certificate.Cert)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(pem)
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		response, err := client.Get(r.HTTPURL + "/healthz")
		return err == nil && response.Body.Close() == nil && response.TLS != nil && conn.TLSRequired()
	}
	eventually(t, trusted, "both listeners speak TLS")
	nodetest.WriteCertificate(t, dir, "127.0.0.1")
	eventually(t, trusted, "the renewed certificate is served")
}

func TestLocalKeysNeedNotTrustTheCertificate(t *testing.T) {
	t.Parallel()
	certificate := nodetest.WriteCertificate(t, t.TempDir(), "*.example.com", "hooks.example.com")
	r := nodetest.Start(t, "", securedBy(certificate))
	assert.Contains(t, r.Key("laptop", api.RoleAgent), "@hooks.example.com:", "others are sent to the certificate's name")
	large := nodetest.Event(schema.EventPromptSubmit, schema.JSON(`{"prompt":"`+strings.Repeat("x", 1<<20)+`"}`))
	assert.Equal(t, schema.Allow, r.Emit("shop", large).Decision)
	_, host, _ := strings.Cut(r.AgentURL, "@")
	assert.ErrorIs(t, admitted("nats://"+host), nats.ErrAuthorization)

	r.Stop()
	again, err := node.Start(t.Context(), r.Options)
	require.NoError(t, err)
	defer again.Stop()
	assert.Equal(t, r.AgentURL, again.AgentURL, "so that local clients find it again")
}

func TestUnsafeOrIncompleteSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*node.Options){
		`on ":0", requires TLS`:               func(o *node.Options) { o.Listen = ":0" },
		"--http: listening beyond loopback":   func(o *node.Options) { o.HTTP = "0.0.0.0:0" },
		"--tls-cert and --tls-key go":         func(o *node.Options) { o.TLSCert = "cert.pem" },
		"reading the certificate missing.pem": func(o *node.Options) { o.TLSCert, o.TLSKey = "missing.pem", "key.pem" },
		"--advertise: an address":             func(o *node.Options) { o.Advertise = []string{"a b"} },
		"need --nats":                         func(o *node.Options) { o.Replicas = 3 },
		"--nats: an address":                  func(o *node.Options) { o.NATS = "nats://user:hush/hush@127.0.0.1" },
		"begins with SA":                      func(o *node.Options) { o.NATS, o.CalloutSeed = "127.0.0.1:1", "hush" },
		"that --callout-key names":            func(o *node.Options) { o.NATS, o.CalloutKey = "127.0.0.1:1", "hush" },
	} {
		options := node.Scratch(filepath.Join(t.TempDir(), "data"))
		change(&options)
		_, err := node.Start(t.Context(), options)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hush")
	}
}
