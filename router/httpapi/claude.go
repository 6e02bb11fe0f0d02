package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/harness"
)

// projectDirHeader carries what a command hook finds in its environment.
const projectDirHeader = "Hookweir-Project-Dir"

// claude answers Claude Code's http hook. Claude goes ahead on any status but
// 2xx, so every fault is a 200 with a deny.
func (a *API) claude(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	caller, known := a.caller(r)
	if !known { // only enough to learn which event to deny
		a.reply(w, http.StatusOK, plainJSON, []byte(readCall(a.read(r, caller, smallBody)).Reply(errNoKey.Outcome()).Body))
		return
	}
	body := a.read(r, caller, harness.MaxPayloadSize)
	call := readCall(body)
	call.SetProjectDir(r.Header.Get(projectDirHeader))
	patience, fault := patienceOf(r)
	req := router.Request{Caller: caller, Agent: r.PathValue("agent"), Body: body.bytes}
	if call.Fault = cmp.Or(call.Fault, fault); call.Fault != nil {
		req.Event = call.Event.Name
		a.router.Refuse(req, call.Fault)
	}

	deadline := started.Add(patience - min(patience/4, 5*time.Second))
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()
	send := func(e *schema.Event) schema.Outcome {
		e.Timeout = min(schema.DefaultTimeout, max(time.Until(deadline), time.Millisecond))
		req.Body = e.Encode()
		return a.router.Answer(req).Outcome
	}
	reply := call.Answer(callerTally{&a.tally, caller.Key, req.Agent}, func(e *schema.Event) schema.Outcome {
		return await(ctx, a.verbs.As(caller), send(e))
	})
	if reply.Shortfall != nil {
		send(reply.Shortfall)
	}
	a.reply(w, http.StatusOK, plainJSON, []byte(reply.Body))
}

// readCall learns the event even of a payload that cannot be read, since a deny
// counts only in the form of its event. In doubt it takes the one that gates tools.
func readCall(b body) *harness.Call {
	if b.fault == nil {
		if call := harness.Claude.Read("", b.bytes); call.Point.Name != "unknown" {
			return call
		}
	}
	named := schema.JSON(b.bytes[:min(len(b.bytes), smallBody)]).Get("hook_event_name").Text()
	point := cmp.Or(harness.Claude.Point(named), harness.Claude.Point("PreToolUse"))
	if b.fault == nil {
		return harness.Claude.Read(point.Name, b.bytes)
	}
	call := harness.Claude.Read(point.Name, nil)
	call.Fault = b.fault
	return call
}

// patienceOf returns how long Claude waits for the reply.
func patienceOf(r *http.Request) (time.Duration, *schema.Fault) {
	text := r.URL.Query().Get("timeout")
	if text == "" {
		return harness.Claude.Timeout, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil || seconds == 0 {
		return 0, schema.Faultf(schema.CodeInvalidEvent, "the timeout in the hook's URL must be a whole number of seconds")
	}
	return time.Duration(seconds) * time.Second, nil
}

// await waits out an outcome's approval, and withdraws it if ctx ends first.
func await(ctx context.Context, router api.Transport, o schema.Outcome) schema.Outcome {
	if o.Decision != schema.Ask || o.Approval == nil {
		return o
	}
	for ctx.Err() == nil {
		answer, err := api.WaitApproval.Call(ctx, router, api.ApprovalWait{ID: o.Approval.ID})
		if err != nil {
			break
		}
		if answer.Decision != schema.Ask {
			o.Decision, o.Reason = answer.Decision, answer.Reason
			return o
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = api.WithdrawApproval.Call(ctx, router, api.ApprovalRef{ID: o.Approval.ID}) // else it expires
	o.Decision, o.Reason = schema.Deny, "Nobody approved this in time. "+o.Reason
	return o
}
