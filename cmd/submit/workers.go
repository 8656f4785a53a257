package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

func (a *app) workerCommands() []*cobra.Command {
	var detach, cancel bool
	retire := a.command(&cobra.Command{
		Use: "retire WORKER", Short: "Move a worker's stored blocks to the others, and stop it", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, args []string) error {
		if cancel {
			return a.reportMove(args[0], "staying", a.session.Unretire(ctx, args[0]))
		}
		return a.awaitMove(ctx, args[0], detach, a.session.Retire(ctx, args[0]))
	})
	retire.Flags().BoolVar(&cancel, "cancel", false, "let a worker that is still retiring stay")
	rebalance := a.command(&cobra.Command{
		Use: "rebalance", Short: "Even out the stored blocks over the workers", Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		return a.awaitMove(ctx, job.Rebalance, detach, a.session.Rebalance(ctx))
	})
	for _, c := range []*cobra.Command{retire, rebalance} {
		c.Flags().BoolVar(&detach, "detach", false, "return at once; the cluster goes on with it")
	}
	list := a.command(&cobra.Command{Use: "workers", Short: "List a cluster's workers", Args: cobra.NoArgs}, a.workers)
	return []*cobra.Command{list, retire, rebalance}
}

// awaitMove follows a request to move blocks, unless making it has failed.
func (a *app) awaitMove(ctx context.Context, id string, detach bool, asking error) error {
	if asking != nil || detach {
		return a.reportMove(id, "asked", asking)
	}
	err := a.session.AwaitMove(ctx, id)
	if ctx.Err() != nil {
		a.say("the cluster goes on with it")
	}
	return a.reportMove(id, "done", err)
}

func (a *app) reportMove(id, state string, err error) error {
	if err != nil {
		return err
	}
	document, subject := map[string]string{"state": state}, id
	if id != job.Rebalance {
		document["worker"], subject = id, "retire "+id
	}
	return a.print(document, func() string { return subject + ": " + state + "\n" })
}

func (a *app) workers(ctx context.Context, _ []string) error {
	if a.Server == "" {
		a.say("there is no --server, so each command runs its own worker")
	}
	all, err := a.session.Workers(ctx)
	workers, rows := []report.Worker{}, table{{"ID", "HOST", "ADDRESS", "DEVICE", "MEMORY", "TASKS", "FREE DISK", "ROLE"}}
	for _, beat := range all {
		w := report.NewWorker(beat)
		workers = append(workers, w)
		rows = append(rows, []any{
			w.ID, w.Host, strings.TrimPrefix(w.URL, "http://"), w.Device, client.Bytes(w.Memory),
			fmt.Sprintf("%d/%d", w.Running, w.Slots), client.Bytes(w.FreeDisk), roleText(w),
		})
	}
	return errors.Join(err, a.print(map[string]any{"workers": workers}, rows.String))
}

func roleText(w report.Worker) string {
	role := "worker"
	if w.Scheduler {
		role = "scheduler"
	}
	if w.Draining {
		role += ", draining"
	}
	if w.Full {
		role += ", disk nearly full"
	}
	return role
}
