// Package httpapi is the router over HTTP: events, the verbs of package api,
// and Claude Code's http hook. docs/openapi.yaml describes it.
package httpapi

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/internal/intake"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// API answers HTTP requests for one router.
type API struct {
	// Patience is how long a client has to send a body, or to take a reply.
	Patience time.Duration

	router       *router.Router
	verbs        *verbs.Mux
	authenticate func(secret string) (api.Caller, bool)
	bodies       intake.Budget
	tally        tally
}

// New returns the API of a router whose keys authenticate knows.
func New(r *router.Router, mux *verbs.Mux, authenticate func(secret string) (api.Caller, bool)) *API {
	return &API{
		Patience: 30 * time.Second, router: r, verbs: mux, authenticate: authenticate,
		bodies: intake.Budget{Total: 176 << 20},
		tally:  tally{byKey: map[string]map[conversation]count{}},
	}
}

// Routes returns the handlers by their [http.ServeMux] patterns.
func (a *API) Routes() map[string]http.HandlerFunc {
	routes := map[string]http.HandlerFunc{
		"POST /v1/agents/{agent}/events": a.event,
		"POST /v1/agents/{agent}/claude": a.claude,
		"GET /v1/agents/{agent}/inputs":  a.keyed(a.inputs),
		"GET /v1/approvals/{id}":         a.keyed(a.wait),
		"DELETE /v1/approvals/{id}":      a.keyed(a.withdraw),
		"POST /v1/{verb}":                a.keyed(a.verb),
	}
	for pattern, handle := range routes {
		routes[pattern] = func(w http.ResponseWriter, r *http.Request) {
			// Before the key is checked, since net/http also reads a body that is
			// refused. It lifts the deadline itself at the body's end.
			if r.ContentLength != 0 {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(a.Patience)) // it fails only on a closed connection
			}
			handle(w, r)
		}
	}
	return routes
}

var errNoKey = schema.Faultf(schema.CodeForbidden, `the key is missing, unknown or revoked: send its secret as "Authorization: Bearer SECRET"`)

func (a *API) caller(r *http.Request) (api.Caller, bool) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return api.Caller{}, false
	}
	return a.authenticate(strings.TrimSpace(secret))
}

// event always answers with an outcome, so that a client which overlooks the
// status still reads a deny.
func (a *API) event(w http.ResponseWriter, r *http.Request) {
	caller, known := a.caller(r)
	if !known {
		a.reply(w, http.StatusUnauthorized, cloudEvent, errNoKey.Outcome().Encode(""))
		return
	}
	body := a.read(r, caller, a.router.MaxEventSize())
	req := router.Request{Caller: caller, Agent: r.PathValue("agent"), Header: r.Header, Body: body.bytes}
	var reply router.Reply
	if body.fault != nil {
		reply = a.router.Refuse(req, body.fault)
	} else {
		reply = a.router.Answer(req)
	}
	status := http.StatusOK
	if schema.ValidToken(req.Agent) && !caller.MayPublishAs(req.Agent) {
		status = http.StatusForbidden
	}
	a.reply(w, status, cloudEvent, reply.Body)
}

// Header values that every reply shares.
var (
	cloudEvent = []string{schema.ContentType}
	plainJSON  = []string{"application/json"}
)

func (a *API) reply(w http.ResponseWriter, status int, contentType []string, body []byte) {
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = contentType, []string{strconv.Itoa(len(body))}
	if status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", `Bearer realm="hookweir"`)
	}
	if len(body) > smallBody { // a smaller one fits the socket's buffer
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(a.Patience))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that hears nothing denies
}
