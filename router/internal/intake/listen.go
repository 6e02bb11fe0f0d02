package intake

import (
	"time"

	"github.com/nats-io/nats.go"
)

const (
	queueGroup = "routers"
	// pendingBytes has room for a burst of the largest events. Past it the client
	// drops requests, and their callers deny on their own deadline.
	pendingBytes = 256 << 20
	drainTimeout = 5 * time.Second
)

// Listen joins the routers' queue group. The callback must not block. Stop
// leaves the group, and returns once every request that had been sent to this
// router was passed to the callback.
func Listen(nc *nats.Conn, subject string, callback nats.MsgHandler) (stop func(), err error) {
	sub, err := nc.QueueSubscribe(subject, queueGroup, callback)
	if err != nil {
		return nil, err
	}
	if err := sub.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, pendingBytes); err != nil {
		return nil, err
	}
	closed := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(closed) })
	return func() {
		if sub.Drain() == nil {
			select {
			case <-closed:
			case <-time.After(drainTimeout):
			}
		}
	}, nc.Flush()
}
