package node

import (
	"context"
	"errors"
	"time"

	"github.com/hookweir/hookweir/router/disk"
	"github.com/hookweir/hookweir/router/telemetry"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// gauges are read from the store at each scrape, so every router reports the
// same, whichever of them relays or signs.
func (n *Node) gauges() map[string]telemetry.Source {
	self := n.verbs.As(api.Caller{Key: schema.RouterName, Role: api.RoleAuditor})
	sources := map[string]telemetry.Source{"router": n.routerGauges, "relay": n.relayGauges, "storage": n.storageGauges}
	for name, read := range map[string]func(context.Context, api.Transport, telemetry.Report) error{
		"config": configGauges, "observers": observerGauges, "checkpoint": n.checkpointGauges,
	} {
		sources[name] = func(ctx context.Context, report telemetry.Report) error {
			if !n.monitor.serving.Load() {
				return errors.New("the verbs are still being registered")
			}
			return read(ctx, self, report)
		}
	}
	return sources
}

func (n *Node) routerGauges(_ context.Context, report telemetry.Report) error {
	report(telemetry.Ready, telemetry.Bit(n.monitor.readiness.Err() == nil))
	report(telemetry.ApprovalsOpen, float64(n.Router.Approvals.Waiting()))
	if c := n.Router.Chain(); c != nil {
		report(telemetry.ConfigRevision, float64(c.Revision))
	}
	if secure := n.door.certificate.Config(); secure != nil {
		if served, err := secure.GetCertificate(nil); err == nil {
			report(telemetry.CertificateEnd, float64(served.Leaf.NotAfter.Unix()))
		}
	}
	free, size, err := disk.Space(n.Data)
	if err == nil {
		report(telemetry.DiskFree, float64(free))
		report(telemetry.DiskSize, float64(size))
	}
	return err
}

func (n *Node) relayGauges(ctx context.Context, report telemetry.Report) error {
	last := n.Journal.Tip().Record - 1
	feed, err := n.store.JS.Stream(ctx, schema.FeedStream)
	if err == nil {
		report(telemetry.RelayLag, behind(feed.CachedInfo().State.LastSeq, last))
	}
	return err
}

// storageGauges also hold on a cluster, whose disks a router cannot measure.
func (n *Node) storageGauges(ctx context.Context, report telemetry.Report) error {
	account, err := n.store.JS.AccountInfo(ctx)
	if err == nil {
		report(telemetry.Stored, float64(account.Store))
	}
	return err
}

func behind(reached, last uint64) float64 { return float64(last - min(reached, last)) }

func configGauges(ctx context.Context, self api.Transport, report telemetry.Report) error {
	list, err := api.ListConfigs.Call(ctx, self, api.RevisionQuery{Limit: 1})
	if err != nil {
		return err
	}
	var newest uint64
	if len(list.Revisions) > 0 {
		newest = list.Revisions[0].Number
	}
	report(telemetry.NewestRevision, float64(newest))
	report(telemetry.ConfigRefused, telemetry.Bit(list.Following.Refused != ""))
	return nil
}

func observerGauges(ctx context.Context, self api.Transport, report telemetry.Report) error {
	list, err := api.ListObservers.Call(ctx, self, api.None{})
	for _, o := range list {
		report(telemetry.ObserverLag, float64(o.Lag), o.Name)
		report(telemetry.ObserverLetters, float64(o.Failed), o.Name)
		report(telemetry.ObserverActive, telemetry.Bit(o.Active), o.Name)
	}
	return err
}

func (n *Node) checkpointGauges(ctx context.Context, self api.Transport, report telemetry.Report) error {
	state, err := api.GetCheckpoint.Call(ctx, self, api.CheckpointQuery{})
	if err != nil {
		return err
	}
	signed, _ := proof.ParseCheckpoint(state.Checkpoint) // before the first, it covers nothing
	report(telemetry.CheckpointLag, behind(signed.Size, state.Last))
	seals, err := n.store.JS.Stream(ctx, audit.Stream)
	if err != nil {
		return err
	}
	newest := seals.CachedInfo().Created
	if state := seals.CachedInfo().State; state.Msgs > 0 {
		newest = state.LastTime
	}
	report(telemetry.CheckpointAge, max(time.Since(newest).Seconds(), 0))
	return nil
}
