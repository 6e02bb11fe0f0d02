package bus

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIdentity(t *testing.T) {
	identity := func(url string) string {
		id, err := Address{URL: url}.Identity()
		require.NoError(t, err)
		return id
	}
	for _, c := range []struct {
		why  string
		a, b string
		same bool
	}{
		{"a local router moved", "nats://k:s@127.0.0.1:1", "nats://k:s@localhost:2", true},
		{"another local router", "nats://k:s@127.0.0.1:1", "nats://k:t@127.0.0.1:1", false},
		{"a rotated key", "nats://k:s@a.example:1", "nats://k:t@a.example:1", true},
		{"another host", "nats://k:s@a.example:1", "nats://k:s@b.example:1", false},
		{"another key", "nats://k:s@a.example:1", "nats://j:s@a.example:1", false},
		{"hosts reordered", "nats://k:s@a.example:1,b.example:1", "nats://k:s@b.example:1, nats://k:s@a.example:1", true},
	} {
		assert.Equal(t, c.same, identity(c.a) == identity(c.b), c.why)
	}
}

func TestLocatePrefersTheVariableThenTheLoginThenTheLocalRouter(t *testing.T) {
	home, data := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": home, "AppData": home, "HOOKWEIR_DATA": data, "HOOKWEIR_URL": "", "HOOKWEIR_CA": "",
	} {
		t.Setenv(name, value)
	}
	located := func() string {
		address, err := Locate(AgentURLFile)
		require.NoError(t, err)
		return address.URL
	}
	_, err := Locate(AgentURLFile)
	require.ErrorIs(t, err, ErrNoRouter)

	require.NoError(t, os.WriteFile(filepath.Join(data, AgentURLFile), []byte("local\r\n"), 0o600))
	assert.Equal(t, "local", located())

	login, err := LoginDir()
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(login, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(login, LoginURLFile), []byte("login\n"), 0o600))
	assert.Equal(t, "login", located())

	t.Setenv("HOOKWEIR_URL", " variable ")
	assert.Equal(t, "variable", located())
}
