package bus

import (
	"errors"
	"maps"
	"net/url"

	"github.com/nats-io/nats.go"
)

// Credentials are the files with which a client meets a NATS cluster that has
// users of its own. A URL names them in its query, together with the key that
// the client speaks for: nats://host:4222?key=admin&creds=/path/to/user.creds.
type Credentials struct {
	Creds    string // a user's JWT and seed
	Nkey     string // a user's seed
	CA       string // the authorities to trust
	Cert     string // a client certificate
	CertKey  string // its private key
	TLSFirst bool   // the server expects TLS before it says anything
}

func (c *Credentials) files() map[string]*string {
	return map[string]*string{"creds": &c.Creds, "nkey": &c.Nkey, "ca": &c.CA, "cert": &c.Cert, "certkey": &c.CertKey}
}

func credentialsOf(query url.Values) Credentials {
	c := Credentials{TLSFirst: query.Has("tlsfirst")}
	for name, file := range c.files() {
		*file = query.Get(name)
	}
	return c
}

// Query returns the query of a URL that names the files, and a key unless it is empty.
func (c Credentials) Query(key string) string {
	query := url.Values{"key": {key}}
	for name, file := range c.files() {
		query.Set(name, *file)
	}
	if c.TLSFirst {
		query.Set("tlsfirst", "true")
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return query.Encode()
}

// Apply is a [nats.Option].
func (c Credentials) Apply(o *nats.Options) error {
	var errs []error
	if c.Creds != "" {
		errs = append(errs, nats.UserCredentials(c.Creds)(o))
	}
	if c.Nkey != "" {
		option, err := nats.NkeyOptionFromSeed(c.Nkey)
		if err != nil {
			return err
		}
		errs = append(errs, option(o))
	}
	if c.CA != "" {
		errs = append(errs, nats.RootCAs(c.CA)(o))
	}
	if c.Cert != "" || c.CertKey != "" {
		errs = append(errs, nats.ClientCert(c.Cert, c.CertKey)(o))
	}
	if c.TLSFirst {
		errs = append(errs, nats.TLSHandshakeFirst()(o))
	}
	return errors.Join(errs...)
}
