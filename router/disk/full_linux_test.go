package disk_test

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/disk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

const (
	diskSize  = 24 << 20
	inside    = "DISK_TEST_NAMESPACE"
	cannotRun = "no tmpfs can be mounted in a private namespace here"
)

// smallDisk runs the test again in a mount namespace of its own, and there
// returns a small file system. Outside, it returns nothing.
func smallDisk(t *testing.T) string {
	if os.Getenv(inside) != "" {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", diskSize)); err != nil {
			t.Skip(cannotRun, err)
		}
		t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		return dir
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inside+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := child.CombinedOutput()
	if child.ProcessState == nil || strings.Contains(string(out), cannotRun) {
		t.Skip(cannotRun, err)
	}
	require.NoError(t, err, "%s", out)
	return ""
}

type bed struct {
	*nodetest.Router
	t       *testing.T
	log     string
	timeout time.Duration
	allowed []string // the ids of the events that were
}

func start(t *testing.T, dir string) *bed {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return &bed{t: t, log: log.Name(), timeout: nodetest.Patience, Router: nodetest.Start(t, "", func(o *node.Options) {
		o.Data, o.Log = filepath.Join(dir, "data"), slog.New(slog.NewTextHandler(log, nil))
	})}
}

// withoutShares lets one key fill the disk, as otherwise takes many.
func (b *bed) withoutShares() *bed {
	b.Node.Router.Quotas.Scarce = nil
	return b
}

func (b *bed) emit(size int) bool {
	e := nodetest.Event(schema.EventPromptSubmit, schema.JSON(fmt.Sprintf(`{"prompt":%q}`, strings.Repeat("a ", size/2))))
	e.Timeout = b.timeout
	outcome := b.Emit("shop", e)
	if outcome.Decision == schema.Allow {
		b.allowed = append(b.allowed, e.ID)
	} else {
		require.Equal(b.t, schema.CodeAuditUnavailable, outcome.Code)
	}
	return outcome.Decision == schema.Allow
}

func (b *bed) eventually(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(nodetest.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			logged, _ := os.ReadFile(b.log)
			b.t.Fatalf("it never came about: %s\n%s", what, logged)
		}
	}
}

func (b *bed) awaitLog(text string) {
	b.t.Helper()
	b.eventually(text, func() bool {
		logged, _ := os.ReadFile(b.log)
		return strings.Contains(string(logged), text)
	})
}

func (b *bed) nothingIsLost() {
	b.t.Helper()
	report, err := proof.Verify(b.t.Context(), b.Admin(), proof.Options{})
	require.NoError(b.t, err)
	require.True(b.t, report.Sound, report.Problems)
	var recorded []string
	for _, r := range b.Records("prompt.submit") {
		recorded = append(recorded, r.ID)
	}
	require.Subset(b.t, recorded, b.allowed)
}

func TestAJournalThatFillsTheDisk(t *testing.T) {
	dir := smallDisk(t)
	if dir == "" {
		return
	}
	b := start(t, dir).withoutShares()
	for free := uint64(diskSize); free > diskSize/5; {
		require.True(t, b.emit(200_000))
		var err error
		free, _, err = disk.Space(dir)
		require.NoError(t, err)
	}
	b.awaitLog("the disk is nearly full")
	for _, size := range []int{200_000, 10_000, 100} {
		b.eventually("an event is refused", func() bool { return !b.emit(size) })
	}
	b.awaitLog("the disk is full")
	b.nothingIsLost()
	b.Restart()
	b.nothingIsLost()

	_, err := api.PruneJournal.Call(t.Context(), b.Admin(), api.Prune{Before: time.Now()})
	require.NoError(t, err)
	b.allowed = nil
	b.eventually("events are taken again", func() bool { return b.emit(200_000) })
	b.awaitLog("the disk has room again")
	b.nothingIsLost()
}

func TestOneKeyDoesNotFillTheDiskForOthers(t *testing.T) {
	dir := smallDisk(t)
	if dir == "" {
		return
	}
	b := start(t, dir)
	for _, size := range []int{200_000, 10_000} {
		b.eventually("the flood is refused", func() bool { return !b.emit(size) })
	}
	modest := nodetest.Dial(t, b.Key("modest", api.RoleAgent))
	for range 50 {
		outcome, err := nodetest.Send(t.Context(), modest, "modest", nodetest.Event(schema.EventPromptSubmit, schema.JSON(fmt.Sprintf(`{"prompt":"%10000s"}`, ""))))
		require.NoError(t, err)
		require.Equal(t, schema.Allow, outcome.Decision, outcome.Reason)
	}
	b.nothingIsLost()
}

// hog takes all the room that there is.
func hog(t *testing.T, dir string) (release func()) {
	file, err := os.CreateTemp(dir, "hog")
	require.NoError(t, err)
	_, err = file.Write(make([]byte, diskSize))
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NoError(t, file.Close())
	return func() { require.NoError(t, os.Remove(file.Name())) }
}

func TestAnotherProgramFillsTheDisk(t *testing.T) {
	dir := smallDisk(t)
	if dir == "" {
		return
	}
	b := start(t, dir).withoutShares()
	for range 3 {
		require.True(t, b.emit(10_000))
	}
	release := hog(t, dir)
	b.eventually("an event is refused", func() bool { return !b.emit(10_000) })
	release()
	b.eventually("events are taken again", func() bool { return b.emit(10_000) })
	b.nothingIsLost()

	// The reserve is gone too, so that the server's own writes fail.
	require.True(t, b.emit(10_000))
	first := hog(t, dir)
	b.eventually("the reserve is given back", func() bool {
		_, err := os.Stat(filepath.Join(b.Data, "reserve"))
		return err != nil
	})
	second := hog(t, dir)
	b.Journal.Guard(func([]byte) error { return nil })
	b.timeout = 2 * time.Second // the server does not answer such a write
	b.eventually("a write fails", func() bool { return !b.emit(10_000) })
	b.awaitLog("no space left on device")
	first()
	second()
	b.awaitLog("the store was opened anew")
	b.timeout = nodetest.Patience
	b.eventually("events are taken again", func() bool { return b.emit(10_000) })
	b.nothingIsLost()
}
