// Package demo is a small bank-support agent with a scripted model, its hook
// services and an observer. It reaches the router through the public SDKs alone.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

// Config is what the demo's router must run.
//
//go:embed hookweir.yaml
var Config []byte

const (
	agentName    = "bank-support"
	observerName = "back-office"
	// patience bounds the story, which takes well under a second.
	patience = time.Minute
)

// Stage is where the demo plays.
type Stage struct {
	AgentURL, AdminURL string
	SpoolDir           string
	Out                io.Writer
}

// Play tells the story, and then calls after while the hook services still run.
func (s Stage) Play(ctx context.Context, after func(context.Context) error) error {
	client, err := subscribers.Connect(subscribers.Options{URL: s.AdminURL})
	if err != nil {
		return err
	}
	defer client.Close()
	approver, err := bus.Dial(bus.Address{URL: s.AdminURL}, nil)
	if err != nil {
		return err
	}
	defer approver.Close()
	office := backOffice{narrator: &narrator{out: s.Out}, approver: approver, announced: make(chan struct{}, 1)}

	ctx, curtain := context.WithCancel(ctx)
	defer curtain()
	cast, ctx := errgroup.WithContext(ctx)
	for name, hook := range services {
		cast.Go(func() error { return client.Serve(ctx, name, hook) })
	}
	cast.Go(func() error { return office.observe(ctx, client) })
	cast.Go(func() error {
		defer curtain()
		if err := s.tell(ctx, client, office); err != nil {
			return err
		}
		return after(ctx)
	})
	return cast.Wait()
}

func (s Stage) tell(ctx context.Context, client *subscribers.Client, office backOffice) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for name := range services {
		if err := wait(ctx, client.Ready(name), "the service "+name); err != nil {
			return err
		}
	}
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: agentName, URL: s.AgentURL, SpoolDir: s.SpoolDir})
	if err != nil {
		return err
	}
	defer agent.Close()
	release := func(title string, change schema.Payload) error {
		office.heading(title)
		if _, err := agent.Send(ctx, change); err != nil {
			return err
		}
		return wait(ctx, office.announced, "the observer")
	}

	if err := release("The agent is published", schema.AgentPublish{AgentName: agentName, AgentVersion: "1"}); err != nil {
		return err
	}
	if err := (support{agent, office.narrator}).converse(ctx); err != nil {
		return err
	}
	return release("The agent is deleted", schema.AgentDelete{AgentName: agentName})
}

func wait(ctx context.Context, signal <-chan struct{}, whom string) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for %s: %w", whom, ctx.Err())
	}
}
