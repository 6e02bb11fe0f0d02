package broker

import (
	"fmt"
	"log/slog"
	"strings"

	"golang.org/x/time/rate"

	"github.com/hookweir/hookweir/router/access"
)

// logger passes on the server's warnings, and keeps what stops it from starting.
type logger struct {
	log     *slog.Logger
	fatal   chan string
	clients *rate.Limiter // anyone who can connect could otherwise fill the log
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	if !strings.HasPrefix(format, "Maximum payloads over") { // ours is large on purpose
		l.log.Warn("NATS: " + fmt.Sprintf(format, args...))
	}
}

func (l *logger) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case !strings.Contains(text, " - cid:"):
		l.log.Error("NATS: " + text)
	case l.clients.Allow(): // a client's mistake, such as a secret in place of its name
		l.log.Warn("NATS: " + access.Secrets.ReplaceAllString(text, "[secret]"))
	}
}

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
