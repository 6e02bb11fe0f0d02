package router

import "github.com/hookweir/hookweir/schema"

// Refuse records and answers a request that its transport could not deliver as
// an event. The request's body is as much as was kept of it.
func (r *Router) Refuse(req Request, fault *schema.Fault) Reply {
	if fault.Code == schema.CodeOverloaded {
		return r.unread(req, r.count(req, schema.PeekID(req.Header, req.Body), fault.Outcome()))
	}
	return r.unread(req, r.refuse(req, nil, fault))
}
