package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

// withStages gives a command that sees a job to its end the flag that adds the stages to its summary.
func (a *app) withStages(c *cobra.Command) *cobra.Command {
	c.Flags().BoolVarP(&a.verbose, "verbose", "v", false, "say where the time went, by stage and worker")
	return c
}

// stageTable says where a job's time went: a row for each stage, and below it one for each worker if there are several.
func stageTable(p job.Profile) string {
	if len(p.Stages) == 0 {
		return ""
	}
	rows := table{{"STAGE", "DOES", "SECONDS", "TASKS", "RETRIES", "READ", "WROTE", "SPILLED", "READING", "COMPUTING", "WRITING", "WAITING"}}
	seconds := func(value float64) string { return fmt.Sprintf("%.2f", value) }
	add := func(stage any, name, took string, tasks any, w job.Work) {
		rows = append(rows, []any{
			stage, name, took, tasks, w.Retries, client.Bytes(w.Read), client.Bytes(w.Written), client.Bytes(w.Spilled),
			seconds(w.Reading), seconds(w.Computing), seconds(w.Writing), seconds(w.Waiting),
		})
	}
	addWorkers := func(workers []job.WorkerWork) {
		for _, w := range workers {
			if len(p.Workers) > 1 {
				add("", "  on "+w.Worker, "", w.Tasks, w.Work)
			}
		}
	}
	var all job.StageWork
	for _, s := range p.Stages {
		number, tasks := fmt.Sprint(s.Stage), fmt.Sprint(s.Tasks)
		if s.Stage == 0 {
			number = "-"
		}
		if s.Tasks < s.Planned {
			tasks = fmt.Sprintf("%d/%d", s.Tasks, s.Planned)
		}
		add(number, report.Brief(s.Name, 32), seconds(s.Seconds), tasks, s.Work)
		addWorkers(s.Workers)
		all.Include(s)
	}
	if len(p.Stages) > 1 {
		add("all", "", seconds(p.Seconds), all.Tasks, all.Work)
		addWorkers(p.Workers)
	}
	return rows.String()
}
