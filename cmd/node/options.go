package node

import (
	"log/slog"
	"time"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/relay"
)

// Options are the settings of one router. Each is a flag of "hookweir serve",
// and a variable with the prefix HOOKWEIR_.
type Options struct {
	Config        string        `desc:"publish this config file, at start and on each change"`
	AllowCommands bool          `split_words:"true" desc:"run the command and file actions of a config published with apply"`
	Data          string        `desc:"the data directory (default: hookweir in the user's data directory)"`
	Listen        string        `desc:"the address of the embedded NATS server"`
	HTTP          string        `desc:"the address for HTTP"`
	FeedRetention time.Duration `split_words:"true" desc:"how long the feed keeps records for observers"`

	ClusterOptions
	AccessOptions
	AuditOptions
	QuotaOptions
	TelemetryOptions

	Log *slog.Logger `ignored:"true"`
}

// DefaultOptions returns the settings that hold when nothing else is said.
func DefaultOptions() Options {
	return Options{
		Listen: "127.0.0.1:4222", HTTP: "127.0.0.1:8470", FeedRetention: relay.DefaultRetention,
		QuotaOptions: QuotaOptions{MaxQueueDelay: router.DefaultMaxQueueDelay},
		Log:          slog.New(slog.DiscardHandler),
	}
}

// Scratch returns the settings of a router on free ports, with its data in dir.
func Scratch(dir string) Options {
	o := DefaultOptions()
	o.Data, o.Listen, o.HTTP = dir, "127.0.0.1:0", "127.0.0.1:0"
	return o
}
