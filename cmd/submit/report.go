package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
)

// warn gives the user each warning that it has not given yet.
func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
			a.say("warning: " + warning)
		}
	}
}

// warnOf gives the warnings of a job that is done, unless this command submitted it and its plan was whole by then.
func (a *app) warnOf(record job.Record) {
	if record.ID != "" && (record.ID != a.submitted || len(record.Facts) > 0) {
		a.warn(client.Warnings(record))
	}
}

// submit submits a job, and gives its warnings.
func (a *app) submit(ctx context.Context, request client.Request, detach bool) (*client.Job, error) {
	j, err := a.session.Submit(ctx, request, detach)
	if err == nil {
		a.submitted = j.ID
		a.warn(j.Warnings)
	}
	return j, err
}

// report prints what a job that is done has made.
func (a *app) report(record job.Record, took time.Duration) error {
	all := report.Results(record)
	a.warnOf(record)
	document := struct {
		Job      string          `json:"job,omitempty"`
		Seconds  float64         `json:"seconds"`
		Results  []report.Result `json:"results"`
		Summary  job.Summary     `json:"summary"`
		Stages   []job.StageWork `json:"stages,omitempty"`
		Warnings []string        `json:"warnings,omitempty"`
	}{record.ID, took.Seconds(), all, record.Summary, record.Profile.Stages, a.warnings}
	return a.print(document, func() (text string) {
		if each := record.Spec.Each; each != nil {
			for _, o := range each.Outputs {
				a.say(fmt.Sprintf("wrote %s: the results for %d keys", o.Destination, len(record.Spec.Keys)))
			}
		}
		for _, r := range all {
			switch {
			case r.Destination != "" && record.Spec.Each != nil:
			case r.Destination != "":
				a.say(fmt.Sprintf("wrote %s: %s", r.Destination, r.Heading()))
			case r.DType == 0:
				text += r.Heading() + "\n"
			default:
				text += r.Heading() + "\n" + r.Text + "\n"
			}
		}
		if record.Summary.Tasks > 0 && (a.verbose || len(record.Spec.Outputs) > 0 || took > time.Second || record.Summary.Devices["cpu"] < record.Summary.Tasks) {
			a.say(fmt.Sprintf("%.2f s; %s", took.Seconds(), summarize(record.Summary)))
		}
		if stages := stageTable(record.Profile); a.verbose && stages != "" {
			a.say(strings.TrimSuffix(stages, "\n"))
		}
		return text
	})
}

func summarize(s job.Summary) string {
	var devices []string
	for _, device := range slices.Sorted(maps.Keys(s.Devices)) {
		devices = append(devices, fmt.Sprintf("%d on %s", s.Devices[device], device))
	}
	text := fmt.Sprintf("read %s, wrote %s", client.Bytes(s.Read), client.Bytes(s.Written))
	if len(s.Workers) > 1 {
		text += fmt.Sprintf(", moved %s between %d workers", client.Bytes(s.Moved), len(s.Workers))
	}
	return strings.TrimSuffix(text+"; tasks: "+strings.Join(devices, ", "), "; tasks: ")
}
