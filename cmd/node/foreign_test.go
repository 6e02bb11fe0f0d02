package node_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// startNATS runs a server as a user might have it, and returns its address.
func startNATS(t *testing.T, config string) string {
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, StoreDir: t.TempDir()}
	require.NoError(t, options.ProcessConfigString(config))
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(nodetest.Patience))
	return s.Addr().String()
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t *testing.T, content []byte) string {
	file := filepath.Join(t.TempDir(), "a file, with a comma")
	require.NoError(t, os.WriteFile(file, content, 0o600))
	return file
}

// operatorMode returns a server's config and a user's credentials file.
func operatorMode(t *testing.T, user nkeys.KeyPair) (config, creds string) {
	operator, system, account := sure(nkeys.CreateOperator()), sure(nkeys.CreateAccount()), sure(nkeys.CreateAccount())
	claims := jwt.NewAccountClaims(sure(account.PublicKey()))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	config = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		sure(jwt.NewOperatorClaims(sure(operator.PublicKey())).Encode(operator)),
		sure(system.PublicKey()), sure(jwt.NewAccountClaims(sure(system.PublicKey())).Encode(operator)),
		claims.Subject, sure(claims.Encode(operator)))
	token := sure(jwt.NewUserClaims(sure(user.PublicKey())).Encode(account))
	return config, saved(t, sure(jwt.FormatUserConfig(token, sure(user.Seed()))))
}

func TestARouterUsesWhatNATSUsersHave(t *testing.T) {
	t.Parallel()
	user, c := sure(nkeys.CreateUser()), nodetest.WriteCertificate(t, t.TempDir(), "127.0.0.1")
	operatorConfig, creds := operatorMode(t, user)
	for name, way := range map[string]struct {
		config, userInfo string
		options          node.ClusterOptions
		warning          string
	}{
		"nothing":  {warning: "let anybody in"},
		"password": {config: "authorization {user: router, password: pw}", userInfo: "router:pw@", warning: "admits its own users"},
		"token":    {config: "authorization {token: tk}", userInfo: "tk@", warning: "sync_interval"},
		"nkey":     {config: "authorization {users: [{nkey: " + sure(user.PublicKey()) + "}]}", options: node.ClusterOptions{NATSNkey: saved(t, sure(user.Seed()))}, warning: "max_payload"},
		"creds":    {config: operatorConfig, options: node.ClusterOptions{NATSCreds: creds}, warning: "admits its own users"},
		"client certificate": {
			config:  fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify_and_map: true, handshake_first: true, timeout: 20}\nauthorization {users: [{user: CN=test}]}", c.Cert, c.Key),
			options: node.ClusterOptions{NATSCa: c.Cert, NATSCert: c.Cert, NATSKey: c.Key, NATSHandshakeFirst: true}, warning: "admits its own users",
		},
	} {
		t.Run(name, func(t *testing.T) {
			way.options.NATS = "nats://" + way.userInfo + startNATS(t, "jetstream: enabled\n"+way.config)
			log := sure(os.Create(filepath.Join(t.TempDir(), "log")))
			defer log.Close()
			r := nodetest.Start(t, "", func(o *node.Options) { o.ClusterOptions, o.Log = way.options, slog.New(slog.NewTextHandler(log, nil)) })
			assert.Contains(t, string(sure(os.ReadFile(log.Name()))), way.warning)

			assert.Equal(t, schema.Allow, send(t, r.Agent(), "shop").Decision)
			assert.Equal(t, "agent", r.AwaitRecords(1, "session.start")[0].Caller)
			assert.Contains(t, r.IssueKey("ann", api.RoleApprover).Warning, "does not check this secret")
			r.Restart()
		})
	}
}

func TestAKeyGivesAClustersOwnUserItsRole(t *testing.T) {
	t.Parallel()
	address := startNATS(t, "jetstream: enabled\nauthorization {users: [{user: router, password: pw}, {user: ann, password: pw}]}")
	r := nodetest.Start(t, "", func(o *node.Options) { o.NATS = "nats://router:pw@" + address })
	roleOf := func(user string) api.Role {
		return sure(api.WhoAmI.Call(t.Context(), nodetest.Dial(t, "nats://"+user+":pw@"+address), api.None{})).Role
	}
	assert.Equal(t, api.RoleAdmin, roleOf("router"))
	assert.Equal(t, api.RoleAgent, roleOf("ann"))
	r.Key("ann", api.RoleApprover)
	assert.Equal(t, api.RoleApprover, roleOf("ann"))
}

func TestASecondRouterJoinsAnEmbeddedServer(t *testing.T) {
	t.Parallel()
	first := nodetest.Start(t, "")
	second := nodetest.Start(t, "", func(o *node.Options) { o.NATS = first.AdminURL })
	for range 8 {
		assert.Equal(t, schema.Allow, send(t, second.Agent(), "shop").Decision)
	}
	assert.Len(t, first.Records("session.start"), 8)
}

func TestUnfitServersAreNamed(t *testing.T) {
	t.Parallel()
	for cause, way := range map[string]struct{ config, userInfo, seed string }{
		"needs JetStream":           {config: "jetstream: disabled"},
		"Authorization Violation":   {config: "authorization {user: router, password: pw}", userInfo: "router:hush@"},
		"deploy/nats/accounts.conf": {config: "jetstream: enabled", seed: sure(cluster.NewIssuer()).Seed},
	} {
		options := node.Scratch(t.TempDir())
		options.NATS, options.CalloutSeed = "nats://"+way.userInfo+startNATS(t, way.config), way.seed
		_, err := node.Start(t.Context(), options)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hush")
	}
}
