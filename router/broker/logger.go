package broker

import (
	"fmt"
	"log/slog"
	"strings"
)

// logger passes on the server's warnings, and keeps what stops it from starting.
type logger struct {
	log   *slog.Logger
	fatal chan string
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
	l.log.Error("NATS: " + fmt.Sprintf(format, args...))
}

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
