package httpapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// keyed returns a handler that needs a key, and replies with JSON or an [api.Error].
func (a *API) keyed(handle func(*http.Request, api.Caller) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		var reply []byte
		var err error
		if caller, known := a.caller(r); known {
			reply, err = handle(r, caller)
		} else {
			err = api.Errorf(http.StatusUnauthorized, "%v", errNoKey)
		}
		status := http.StatusOK
		if err != nil {
			refusal := api.ErrorOf(err)
			text, _ := schema.ToJSON(refusal) // a number and a string always encode
			status, reply = int(refusal.Status), []byte(text)
		}
		a.reply(w, status, plainJSON, reply)
	}
}

func (a *API) verb(r *http.Request, caller api.Caller) ([]byte, error) {
	switch body := a.read(r, caller, schema.MaxEventSize); {
	case body.fault == nil:
		return a.verbs.As(caller).Call(r.Context(), r.PathValue("verb"), body.bytes)
	case body.fault.Code == schema.CodeOverloaded:
		return nil, api.Errorf(api.Unavailable, "%v", body.fault)
	default:
		return nil, api.Errorf(api.Invalid, "%v", body.fault)
	}
}

func (a *API) inputs(r *http.Request, caller api.Caller) ([]byte, error) {
	return call(a, r, caller, api.AgentInputs, api.AgentRef{Agent: r.PathValue("agent"), SubAgent: r.URL.Query().Get("subAgent")})
}

func (a *API) wait(r *http.Request, caller api.Caller) ([]byte, error) {
	ms, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("waitMs"), "0"), 10, 31)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "waitMs must be a whole number of milliseconds")
	}
	return call(a, r, caller, api.WaitApproval, api.ApprovalWait{ID: r.PathValue("id"), WaitMs: int(ms)})
}

func (a *API) withdraw(r *http.Request, caller api.Caller) ([]byte, error) {
	return call(a, r, caller, api.WithdrawApproval, api.ApprovalRef{ID: r.PathValue("id")})
}

// call serves a verb whose request is in the URL.
func call[Request, Reply any](a *API, r *http.Request, caller api.Caller, verb api.Verb[Request, Reply], request Request) ([]byte, error) {
	text, err := schema.ToJSON(request)
	if err != nil {
		return nil, err
	}
	return a.verbs.As(caller).Call(r.Context(), verb.Name, []byte(text))
}
