package console

import (
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	linkLasts, sessionLasts = 10 * time.Minute, 12 * time.Hour
	// grantsPerKey bounds a key's links, and its sessions. The oldest gives way.
	grantsPerKey = 100
	tagSize      = 8
)

// grant is a link or a session. It stands for a key while that key lasts.
type grant struct {
	key     string
	caller  func() (api.Caller, bool)
	expires time.Time
	// A browser sends a host's cookies to all of its ports, so any server on
	// 127.0.0.1 may learn ours. A change therefore also takes this seal, which
	// the browser keeps in the storage of our origin, and no page ever holds.
	seal string
}

type grants struct {
	mu       sync.Mutex
	byDigest map[string]grant
}

func (g *grants) add(fresh grant) (token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byDigest == nil {
		g.byDigest = map[string]grant{}
	}
	maps.DeleteFunc(g.byDigest, func(_ string, old grant) bool { return time.Now().After(old.expires) })
	held, oldest := 0, ""
	for digest, other := range g.byDigest {
		if other.key != fresh.key {
			continue
		}
		if held++; oldest == "" || other.expires.Before(g.byDigest[oldest].expires) {
			oldest = digest
		}
	}
	if held >= grantsPerKey {
		delete(g.byDigest, oldest)
	}
	token = rand.Text()
	g.byDigest[schema.Digest([]byte(token))] = fresh
	return token
}

func (g *grants) find(token string, spend bool) (grant, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	digest := schema.Digest([]byte(token))
	found := g.byDigest[digest]
	if spend {
		delete(g.byDigest, digest)
	}
	return found, time.Now().Before(found.expires)
}

// Link returns a link that signs in as the key once, to the console at base.
func (c *Console) Link(base, key string) (api.ConsoleLink, error) {
	link := grant{key: key, caller: c.Vouch(key), expires: time.Now().Add(linkLasts)}
	if _, known := link.caller(); !known {
		return api.ConsoleLink{}, api.Errorf(api.Forbidden, "%s is not one of hookweir's keys: make one, and sign in with it at %s", key, base)
	}
	return api.ConsoleLink{URL: base + "/console/signin?token=" + c.links.add(link), Expires: link.expires}, nil
}

func (c *Console) followLink(w http.ResponseWriter, r *http.Request) {
	v, token := &visit{Request: r, w: w}, r.URL.Query().Get("token")
	if token == "" || r.Method == http.MethodHead { // a link checker must not spend it
		v.askToSignIn("", "/")
	} else if link, found := c.links.find(token, true); found {
		c.signIn(v, link.caller, "/")
	} else {
		v.askToSignIn("That link was used already, or has expired.", "/")
	}
}

func (c *Console) signInWithKey(w http.ResponseWriter, r *http.Request) {
	v := &visit{Request: r, w: w}
	_ = v.readForm(maxSignInForm) // what cannot be read holds no key
	secret := strings.TrimSpace(v.PostForm.Get("key"))
	if _, login, isURL := strings.Cut(secret, "://"); isURL { // as "keys create" prints it
		login, _, _ = strings.Cut(login, "@")
		_, secret, _ = strings.Cut(login, ":")
	}
	next := v.PostForm.Get("next")
	if !strings.HasPrefix(next, "/console/") && !strings.HasPrefix(next, "/?") || strings.ContainsAny(next, `\#`) {
		next = "/"
	}
	c.signIn(v, func() (api.Caller, bool) { return c.Authenticate(secret) }, next)
}

func (c *Console) signIn(v *visit, key func() (api.Caller, bool), next string) {
	caller, known := key()
	switch {
	case !known:
		v.askToSignIn("That key is unknown or revoked.", next)
	case len(menuOf(caller)) == 0:
		v.askToSignIn("That key has the role "+string(caller.Role)+". The console is for admins, auditors and approvers.", next)
	default:
		session := grant{caller.Key, key, time.Now().Add(sessionLasts), rand.Text() + rand.Text()}
		v.setCookie(c.sessions.add(session), int(sessionLasts.Seconds()))
		_ = v.redirect(next + "#seal=" + session.seal)
	}
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	v := &visit{Request: r, w: w}
	c.sessions.find(v.cookie(), true)
	v.setCookie("", -1)
	_ = v.redirect("/")
}

// admit finds the caller and reads the form, or else answers the request itself.
func (c *Console) admit(v *visit) (known bool) {
	var session grant
	scheme, secret, _ := strings.Cut(v.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		v.caller, known = c.Authenticate(strings.TrimSpace(secret))
	} else if session, known = c.sessions.find(v.cookie(), false); known {
		v.caller, known = session.caller()
		v.tag = session.seal[:tagSize]
	}
	if !known {
		next := "/"
		if v.Method == http.MethodGet {
			next = v.URL.RequestURI()
		}
		v.askToSignIn("", next)
		return false
	}
	v.router, v.waiting = c.As(v.caller), c.Waiting(v.caller)
	if err := v.readForm(maxForm); err != nil {
		v.render(http.StatusBadRequest, "refusal", "Bad Request", api.ErrorOf(err))
		return false
	}
	if v.Method == http.MethodPost && v.tag != "" && subtle.ConstantTimeCompare([]byte(v.PostForm.Get("seal")), []byte(session.seal)) == 0 {
		v.askToSignIn("Nothing was changed. Changes need the browser that signed in, with JavaScript and site storage on.", "/")
		return false
	}
	return true
}

func (v *visit) askToSignIn(problem, next string) {
	v.caller = api.Caller{}
	v.w.Header().Set("WWW-Authenticate", `Bearer realm="hookweir"`)
	v.render(http.StatusUnauthorized, "signin", "Sign in", struct{ Problem, Next string }{problem, next})
}

// cookieName holds the port, lest two routers on one host sign each other out.
func (v *visit) cookieName() string {
	name := "hookweir" + (&url.URL{Host: v.Host}).Port()
	if v.TLS != nil {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie() string {
	if cookie, err := v.Cookie(v.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}

func (v *visit) setCookie(token string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(), Value: token, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: v.TLS != nil, SameSite: http.SameSiteLaxMode,
	})
}
