package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// The streams that clients may name.
const (
	FeedStream    = "HOOKS"
	JournalStream = "HOOKS_JOURNAL"
)

// The families of subjects.
const (
	AgentPrefix   = "hooks.agent."   // <key>.<agent>.<event>
	APIPrefix     = "hooks.api."     // <key>.<verb>
	ServicePrefix = "hooks.service." // <name>
	FeedPrefix    = "hooks.feed."    // <agent>.<event>
	InboxPrefix   = "_INBOX."        // <key>.…
)

// RouterName is the agent and the caller of records that are the router's own.
// No key and no agent may have this name.
const RouterName = "hookweir"

// ErrorHeader marks a reply as a failure, as in the NATS service protocol.
const ErrorHeader = "Nats-Service-Error"

// TokenRule tells people what [ValidToken] accepts.
const TokenRule = "1 to 64 letters, digits, '_' or '-'"

// ValidToken reports whether s may name a key, an agent, a service or an observer.
func ValidToken(s string) bool {
	for _, c := range []byte(s) {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '-' {
			return false
		}
	}
	return s != "" && len(s) <= 64
}

// AgentSubject is where a key publishes an agent's event.
func AgentSubject(key, agent string, event Name) string {
	return AgentPrefix + key + "." + agent + "." + string(event)
}

// SplitAgentSubject is the reverse of [AgentSubject]. It does not check the parts.
func SplitAgentSubject(subject string) (key, agent string, event Name) {
	key, rest, _ := strings.Cut(strings.TrimPrefix(subject, AgentPrefix), ".")
	agent, rest, _ = strings.Cut(rest, ".")
	return key, agent, Name(rest)
}

// APISubject is where a key asks the routers for anything but an outcome.
func APISubject(key, verb string) string { return APIPrefix + key + "." + verb }

// ServiceSubject is where a hook service answers.
func ServiceSubject(name string) string { return ServicePrefix + name }

// FeedSubject is where the feed holds a record.
func FeedSubject(agent string, event Name) string { return FeedPrefix + agent + "." + string(event) }

// Globs are patterns in which * stands for any text and ? for one character.
// A backslash makes the next character literal.
type Globs []string

// Match reports whether a pattern matches the whole name. No patterns at all
// match every name.
func (g Globs) Match(name string) bool {
	return len(g) == 0 || slices.ContainsFunc(g, func(pattern string) bool { return match.Match(name, pattern) })
}
