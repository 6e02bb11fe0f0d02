package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/hookweir/hookweir/schema"
)

// transport is shared, so that connections outlive a change of config. It is
// used without an http.Client, which would follow redirects and put the URL,
// often a secret, in its errors.
var transport = &http.Transport{
	Proxy:                  http.ProxyFromEnvironment,
	DialContext:            (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
	TLSHandshakeTimeout:    10 * time.Second,
	ForceAttemptHTTP2:      true,
	HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	MaxIdleConnsPerHost:    1024,
	IdleConnTimeout:        90 * time.Second,
	MaxResponseHeaderBytes: 64 << 10,
}

type endpoint struct {
	url    string
	signer signer
}

func newEndpoint(address, secret string) (*endpoint, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("the URL must be of the form http://host/path or https://host/path")
	}
	signer, err := newSigner(secret)
	return &endpoint{url: parsed.String(), signer: signer}, err
}

type reply struct {
	status int
	header http.Header
	body   []byte
	cut    error // why the body could not be read to its end
}

func (r reply) succeeded() bool { return r.status/100 == 2 }

// String leaves out all that the endpoint wrote, which may repeat the event.
func (r reply) String() string {
	text := strings.TrimSpace(fmt.Sprintf("the endpoint answered %d %s", r.status, http.StatusText(r.status)))
	if r.status/100 == 3 {
		text += "; redirects are not followed"
	}
	return text
}

// post sends a structured CloudEvent, and reads at most limit bytes of the
// reply. The error is a [schema.Fault].
func (e *endpoint) post(ctx context.Context, id string, event []byte, limit int64) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(event))
	if err != nil {
		return reply{}, explain(ctx, err)
	}
	request.Header = http.Header{
		"Content-Type": {schema.ContentType},
		"User-Agent":   {"hookweir"},
		// Never sent. It lets the transport try again when the endpoint has just
		// closed a kept-alive connection, which must not deny an event.
		"Idempotency-Key": nil,
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if err := e.signer.sign(request.Header, id, event); err != nil {
		return reply{}, explain(ctx, err)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reply{}, explain(ctx, err)
	}
	defer response.Body.Close()
	answer := reply{status: response.StatusCode, header: response.Header}
	if answer.body, err = io.ReadAll(io.LimitReader(response.Body, limit)); err != nil {
		answer.cut = explain(ctx, err)
	}
	return answer, nil
}

// explain names a failure's cause. Other errors than these may quote the
// request or the reply, so their text is left out.
func explain(ctx context.Context, err error) *schema.Fault {
	if ctx.Err() != nil {
		return schema.FaultOf(ctx.Err())
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return schema.Faultf(schema.CodeHookUnavailable, "cannot look up the endpoint: %s", lookup.Err)
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return schema.Faultf(schema.CodeHookUnavailable, "cannot trust the endpoint: %v", certificate.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return schema.Faultf(schema.CodeHookUnavailable, "the endpoint does not speak TLS")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		if network.Op == "dial" || network.Op == "proxyconnect" {
			return schema.Faultf(schema.CodeHookUnavailable, "cannot reach the endpoint: %v", network.Err)
		}
		return schema.Faultf(schema.CodeHookFailed, "the connection failed: %v", network.Err)
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return schema.FaultOf(context.DeadlineExceeded)
	}
	return schema.Faultf(schema.CodeHookFailed, "the endpoint did not send a whole HTTP reply")
}
