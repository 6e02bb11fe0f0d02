// Package access knows the keys, and what each may do on NATS.
package access

import (
	"crypto/subtle"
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

// Directory holds the keys that a router accepts.
type Directory struct {
	dataDir string
	local   []localKey
}

// localKey is a key whose secret lives in the data directory.
type localKey struct {
	api.Caller
	file   string
	secret string
}

// Open reads the secrets of the two local keys, and makes those that are missing.
func Open(dataDir string) (*Directory, error) {
	d := &Directory{dataDir: dataDir, local: []localKey{
		{Caller: api.Caller{Key: "admin", Role: api.RoleAdmin}, file: bus.AdminURLFile},
		{Caller: api.Caller{Key: "agent", Role: api.RoleAgent}, file: bus.AgentURLFile},
	}}
	for i, key := range d.local {
		secret, err := readSecret(filepath.Join(dataDir, key.file))
		if err != nil {
			return nil, err
		}
		d.local[i].secret = secret
	}
	return d, nil
}

func readSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return schema.NewID(), nil
	}
	if err != nil {
		return "", err
	}
	if saved, err := url.Parse(strings.TrimSpace(string(text))); err == nil {
		if secret, _ := saved.User.Password(); secret != "" {
			return secret, nil
		}
	}
	return "", fmt.Errorf("%s holds no nats://user:secret@host:port line: delete it to get a new secret", path)
}

// LocalURL returns the URL with which the local key of that role reaches hostPort.
func (d *Directory) LocalURL(role api.Role, hostPort string) string {
	for _, key := range d.local {
		if key.Role == role {
			return (&url.URL{Scheme: "nats", User: url.UserPassword(key.Key, key.secret), Host: hostPort}).String()
		}
	}
	return ""
}

// SaveURLs writes the local keys' URL files.
func (d *Directory) SaveURLs(hostPort string) error {
	for _, key := range d.local {
		if err := atomic.WriteFile(filepath.Join(d.dataDir, key.file), strings.NewReader(d.LocalURL(key.Role, hostPort)+"\n")); err != nil {
			return err
		}
	}
	return nil
}

// Authenticate returns the key that has this secret.
func (d *Directory) Authenticate(secret string) (api.Caller, bool) {
	for _, key := range d.local {
		if subtle.ConstantTimeCompare([]byte(secret), []byte(key.secret)) == 1 {
			return key.Caller, true
		}
	}
	return api.Caller{}, false
}

// Identify returns the caller behind the key token of a subject, and the reply
// subject if the router may use it. NATS does not hold a reply subject to the
// sender's permissions, so it could otherwise steer a reply into a stream.
func (d *Directory) Identify(key, reply string) (caller api.Caller, inbox string) {
	// NATS has let the sender use this token, so an unknown one is an agent.
	caller, prefix := api.Caller{Key: key, Role: api.RoleAgent}, schema.InboxPrefix
	for _, known := range d.local {
		if known.Key == key {
			if caller = known.Caller; caller.Role != api.RoleAdmin {
				prefix += key + "."
			}
		}
	}
	if !strings.HasPrefix(reply, prefix) {
		return caller, ""
	}
	return caller, reply
}
