package bus

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// Address says where the routers are and who is calling.
type Address struct {
	URL string // nats://KEY:SECRET@host:port; several are separated by commas
	CA  string // a PEM file of authorities to trust besides the system's
	Key string // needed only if the URL has no user name, as with a creds file
}

// parse returns the first URL and the key's name.
func (a Address) parse() (first *url.URL, key string, err error) {
	urls, err := a.urls()
	if err != nil {
		return nil, "", err
	}
	first, key = urls[0], cmp.Or(a.Key, urls[0].Query().Get("key"))
	if _, hasSecret := first.User.Password(); key == "" && hasSecret {
		key = first.User.Username()
	}
	if !schema.ValidToken(key) {
		return nil, "", fmt.Errorf("the router's URL must name a key of %s, as in nats://KEY:SECRET@%s", schema.TokenRule, first.Host)
	}
	return first, key, nil
}

func (a Address) urls() ([]*url.URL, error) {
	var urls []*url.URL
	for text := range strings.SplitSeq(strings.Trim(a.URL, ", "), ",") {
		text = strings.TrimSpace(text)
		if len(urls) > 0 && !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		parsed, err := url.Parse(text)
		if err != nil || parsed.Host == "" { // the parser's message would repeat the secret
			return nil, errors.New("the router's URL must look like nats://KEY:SECRET@host:port")
		}
		urls = append(urls, parsed)
	}
	return urls, nil
}

// Identity checks the address and returns a file name that stands for this key
// at this router, and gives no secret away.
//
// A remote router is known by its hosts, so that its keys can be rotated. On
// loopback, routers come and go on any port, and only the secret tells them apart.
func (a Address) Identity() (string, error) {
	first, key, err := a.parse()
	if err != nil {
		return "", err
	}
	urls, _ := a.urls()
	var marks []string
	for _, u := range urls {
		marks = append(marks, strings.ToLower(u.Host))
	}
	secret, _ := first.User.Password()
	if host := first.Hostname(); secret != "" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		marks = []string{secret}
	}
	slices.Sort(marks)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", key, marks))
	return fmt.Sprintf("%s-%x", key, digest[:12]), nil
}
