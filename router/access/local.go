package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// LocalAdmin names the admin key whose secret is in the data directory.
const LocalAdmin = "admin"

// localKey is a key whose secret lives in the data directory.
type localKey struct {
	api.Key
	file   string
	secret string
}

// Open returns a directory of the two local keys. It reads their secrets from
// the data directory, and makes those that are missing.
func Open(dataDir string) (*Directory, error) {
	return open(dataDir, func(key localKey) (string, error) { return readSecret(filepath.Join(dataDir, key.file)) })
}

// OpenShared is [Open] for routers that admit each other's clients. The local
// secrets derive from a seed that they all hold, and so are the same on each.
func OpenShared(dataDir string, seed []byte) (*Directory, error) {
	return open(dataDir, func(key localKey) (string, error) {
		mac := hmac.New(sha256.New, seed)
		mac.Write([]byte("hookweir local key " + key.Name))
		return fmt.Sprintf("%s%x", secretPrefix, mac.Sum(nil)[:16]), nil
	})
}

func open(dataDir string, secretOf func(localKey) (string, error)) (d *Directory, err error) {
	d = &Directory{dataDir: dataDir, loaded: make(chan struct{}), local: []localKey{
		{Key: api.Key{Name: LocalAdmin, Role: api.RoleAdmin, Local: true}, file: bus.AdminURLFile},
		{Key: api.Key{Name: "agent", Role: api.RoleAgent, Local: true}, file: bus.AgentURLFile},
	}}
	for i, key := range d.local {
		if d.local[i].secret, err = secretOf(key); err != nil {
			return nil, err
		}
	}
	d.use(map[string]entry{})
	return d, nil
}

func readSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return newSecret(), nil
	}
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(text)), ",")
	if saved, err := url.Parse(first); err == nil {
		switch secret, _ := saved.User.Password(); {
		case saved.Query().Has("key"): // a cluster's own user, whose password is no key's secret
			return newSecret(), nil
		case secret != "":
			return secret, nil
		}
	}
	return "", fmt.Errorf("%s holds no nats://user:secret@host:port line: delete it to get a new secret", path)
}

// TrustAsAdmin makes the router's own user on a foreign cluster an admin: it
// holds the JetStream API anyway. Call it before the directory is used.
func (d *Directory) TrustAsAdmin(user string) {
	if schema.ValidToken(user) && user != schema.RouterName && !d.isLocal(user) {
		d.local = append(d.local, localKey{Key: api.Key{Name: user, Role: api.RoleAdmin, Local: true}, secret: newSecret()})
		d.use(map[string]entry{})
	}
}

func (d *Directory) isLocal(name string) bool { return d.table.Load().entries[name].Local }

// LocalURL returns the URL with which the local key of that role reaches address.
func (d *Directory) LocalURL(role api.Role, address string) string {
	for _, key := range d.local {
		if key.Role == role {
			return keyURL(key.Name, key.secret, address)
		}
	}
	return ""
}

// SavedAddress returns the host and port in the admin's URL file, if there is one.
func (d *Directory) SavedAddress() string {
	text, _ := os.ReadFile(filepath.Join(d.dataDir, bus.AdminURLFile))
	_, address, _ := strings.Cut(strings.TrimSpace(string(text)), "@")
	return address
}

// SaveURLs writes the local URL files.
func (d *Directory) SaveURLs(admin, agent string) error {
	// Whoever waits for a router waits for the admin's file, so it comes last.
	return errors.Join(d.saveURL(bus.AgentURLFile, agent), d.saveURL(bus.AdminURLFile, admin))
}

func (d *Directory) saveURL(file, url string) error {
	return atomic.WriteFile(filepath.Join(d.dataDir, file), strings.NewReader(url+"\n"))
}

// keyURL adds a key to each [scheme://]host:port of a list.
func keyURL(name, secret, address string) string {
	var urls []string
	for server := range strings.SplitSeq(address, ",") {
		scheme, host, found := strings.Cut(server, "://")
		if !found {
			scheme, host = "nats", server
		}
		urls = append(urls, (&url.URL{Scheme: scheme, User: url.UserPassword(name, secret), Host: host}).String())
	}
	return strings.Join(urls, ",")
}
