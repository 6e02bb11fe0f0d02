package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// smallBody costs little more than its connection, and so is not budgeted.
	smallBody = 32 << 10
	// mostDiscarded is read of a refused body. Most clients listen only once they
	// have sent it all, and would see a broken connection in place of the reason.
	mostDiscarded = 128 << 20
)

// body is a request's body or, with a fault, its beginning.
type body struct {
	bytes []byte
	fault *schema.Fault
}

// read returns a body of at most limit bytes. A large one counts against the
// caller's budget until the request ends.
func (a *API) read(r *http.Request, caller api.Caller, limit int) body {
	text, err := readUpTo(r, nil, smallBody)
	var fault *schema.Fault
	if err == nil && len(text) > smallBody {
		size := limit
		if r.ContentLength > 0 {
			size = int(min(r.ContentLength, int64(limit)))
		}
		switch {
		case r.ContentLength > int64(limit):
		case a.bodies.Take(caller.Key, size):
			context.AfterFunc(r.Context(), func() { a.bodies.Release(caller.Key, size) })
			text, err = readUpTo(r, text, limit)
		default:
			fault = schema.Faultf(schema.CodeOverloaded, "the router is overloaded")
		}
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		fault = schema.Faultf(schema.CodeInvalidEvent, "the body did not arrive within %s", a.Patience)
	case err != nil:
		fault = schema.Faultf(schema.CodeInvalidEvent, "the body was cut short: %v", err)
	case len(text) > limit || r.ContentLength > int64(limit):
		fault = schema.Faultf(schema.CodeTooLarge, "the body is too large: the limit is %d bytes", limit)
	}
	if fault != nil && err == nil {
		_, _ = io.CopyN(io.Discard, r.Body, mostDiscarded)
	}
	return body{bytes.TrimPrefix(text, []byte("\ufeff")), fault}
}

// readUpTo reads on until the body ends, or has proved longer than limit.
func readUpTo(r *http.Request, begun []byte, limit int) ([]byte, error) {
	if r.ContentLength < 0 {
		rest, err := io.ReadAll(io.LimitReader(r.Body, int64(limit+1-len(begun))))
		return append(begun, rest...), err
	}
	text := make([]byte, min(r.ContentLength, int64(limit+1)))
	n, err := io.ReadFull(r.Body, text[copy(text, begun):])
	return text[:len(begun)+n], err
}
