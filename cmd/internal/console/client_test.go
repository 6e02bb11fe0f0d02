package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/hookweir/hookweir/schema/api"
)

// client is a browser without a script. It follows no redirect.
type client struct {
	*scene
	http   *http.Client
	header http.Header
	seal   string
}

func (s *scene) stranger() *client {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{scene: s, http: &http.Client{Jar: jar, CheckRedirect: stay}, header: http.Header{}}
}

func (s *scene) bearer(name string, role api.Role) *client {
	c := s.stranger()
	c.header.Set("Authorization", "Bearer "+s.IssueKey(name, role).Secret)
	return c
}

func (s *scene) signedIn() *client {
	c := s.stranger()
	require.Equal(s.t, http.StatusSeeOther, c.get(s.ConsoleLink()).status)
	return c
}

type page struct {
	status int
	header http.Header
	body   string
	root   *html.Node
}

func (c *client) get(path string) page { return c.do(http.MethodGet, path, nil) }

// post takes the form as names and values in turn.
func (c *client) post(path string, fields ...string) page {
	form := url.Values{"seal": {c.seal}}
	for field := range slices.Chunk(fields, 2) {
		form.Add(field[0], field[1])
	}
	return c.do(http.MethodPost, path, form)
}

func (c *client) do(method, path string, form url.Values) page {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.HTTPURL+strings.TrimPrefix(path, c.HTTPURL), strings.NewReader(form.Encode()))
	require.NoError(c.t, err)
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(c.t, err)
	if _, seal, found := strings.Cut(reply.Header.Get("Location"), "#seal="); found {
		c.seal = seal
	}
	p := page{status: reply.StatusCode, header: reply.Header, body: string(body)}
	if strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") {
		p.root, err = html.Parse(strings.NewReader(p.body))
		require.NoError(c.t, err)
	}
	return p
}

// values returns an attribute of each element that has it, and all the others given.
func (p page) values(name string, others ...html.Attribute) (values []string) {
	for node := range p.root.Descendants() {
		lacks := func(other html.Attribute) bool { return !slices.Contains(node.Attr, other) }
		if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 && !slices.ContainsFunc(others, lacks) {
			values = append(values, node.Attr[i].Val)
		}
	}
	return values
}

func (p page) field(name string) string {
	return strings.Join(p.values("value", html.Attribute{Key: "name", Val: name}), ",")
}

func (p page) text() string {
	var text strings.Builder
	for node := range p.root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}
