package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapHeadroom is how much garbage may gather between two collections.
const heapHeadroom = 24 << 20

// steadyHeap replaces Go's rule that the heap may double, unless GOGC is set.
// The embedded server's block buffers count as live for a few collections, so
// doubling feeds on itself while the journal is read or written at speed. They
// hold no pointers, which makes a large heap cheap to collect more often.
// A client's small heap, for its part, would be collected for every large message.
func steadyHeap() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*heapHeadroom/max(live[0].Value.Uint64(), 1), 25), 300)))
	runtime.AddCleanup(new(*byte), func(struct{}) { steadyHeap() }, struct{}{}) // again after the next collection
}
