package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

func (a *app) jobCommands() []*cobra.Command {
	ofJob := func(use, short string, action func(ctx context.Context, id string) error) *cobra.Command {
		return a.command(&cobra.Command{Use: use + " ID", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeJobs},
			func(ctx context.Context, args []string) error { return action(ctx, args[0]) })
	}
	var background bool
	resume := ofJob("resume", "Go on with an interrupted job", func(ctx context.Context, id string) error {
		started := time.Now()
		j, err := a.session.Resume(ctx, id)
		if err != nil {
			return err
		} else if background { // "run --detach" waits for one byte, and nobody for the rest
			fmt.Println()
			os.Stdout = os.Stderr
		}
		return a.attend(ctx, j, started)
	})
	resume.Flags().BoolVar(&background, "background", false, "")
	resume.Flags().Lookup("background").Hidden = true
	return []*cobra.Command{
		a.withStages(resume),
		a.command(&cobra.Command{Use: "jobs", Short: "List the unfinished jobs and the latest others", Args: cobra.NoArgs}, a.jobs),
		ofJob("status", "Describe a job", a.status),
		a.withStages(ofJob("wait", "Wait for a job, and print its result", func(ctx context.Context, id string) error {
			record, err := a.session.Wait(ctx, id)
			if err != nil {
				return err
			}
			return a.report(record, record.Updated.Sub(record.Created))
		})),
		ofJob("cancel", "End a job and free its disk", func(ctx context.Context, id string) error {
			if err := a.session.Cancel(ctx, id); err != nil {
				return err
			}
			return a.print(map[string]string{"job": id, "state": string(job.Cancelled)}, func() string { return "" })
		}),
	}
}

func (a *app) completeJobs(c *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if a.quiet = true; a.open(c) == nil {
		defer a.session.Close()
		all, _ := a.session.Jobs(c.Context())
		for _, j := range all {
			ids = append(ids, j.ID)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func progressText(s report.Job) string {
	p := s.Progress
	if p.Stage == 0 {
		return "-"
	}
	text := fmt.Sprintf("stage %d/%d, %d/%d tasks; %.0f%%", p.Stage, p.Stages, p.Done, p.Tasks, 100*p.Share())
	if p.Left > 0 && s.State == job.Running {
		text += ", " + timeLeft(p.Left)
	}
	return text
}

func (a *app) jobs(ctx context.Context, _ []string) error {
	all, err := a.session.Jobs(ctx)
	jobs, rows := []report.Job{}, table{{"ID", "STATE", "STARTED", "PROGRESS", "DISK", "PROGRAM"}}
	for _, j := range all {
		s := report.NewJob(j)
		jobs = append(jobs, s)
		rows = append(rows, []any{s.Job, s.State, s.Created.Local().Format(time.DateTime), progressText(s), client.Bytes(s.Disk), report.Brief(s.Program, 50)})
	}
	return errors.Join(err, a.print(map[string]any{"jobs": jobs}, rows.String))
}

func (a *app) status(ctx context.Context, id string) error {
	status, err := a.session.Status(ctx, id)
	if err != nil {
		return err
	}
	s := report.NewJob(status)
	return a.print(s, func() string {
		rows := table{
			{"state", s.State}, {"program", report.Brief(s.Program, 500)}, {"started", s.Created.Local().Format(time.DateTime)},
			{"progress", progressText(s)}, {"disk", client.Bytes(s.Disk)}, {"work", summarize(s.Summary)},
		}
		for _, o := range status.Spec.Outputs {
			rows = append(rows, []any{"output", o})
		}
		if !s.Expires.IsZero() {
			rows = append(rows, []any{"expires", s.Expires.Local().Format(time.DateTime)})
		}
		if s.Error != "" {
			rows = append(rows, []any{"error", s.Error})
		}
		if stages := stageTable(status.Profile); stages != "" {
			return rows.String() + "\n" + stages
		}
		return rows.String()
	})
}
