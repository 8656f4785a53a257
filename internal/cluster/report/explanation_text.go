package report

import (
	"fmt"
	"slices"

	"outcore/internal/cluster/client"
	"outcore/internal/display/pretty"
	"outcore/internal/plan"
)

// Text is what "submit explain" prints.
func (e Explanation) Text(verbose bool) (text string) {
	for _, r := range e.Results {
		text += "result " + r.Heading() + "\n"
	}
	if e.Partial {
		text += "the result's shape depends on the data; more stages are planned after these\n"
	}
	stages := pretty.Table{{"STAGE", "DOES", "TASKS", "TILE", "DEVICE", "READS", "WRITES", "TO"}}
	for i, s := range e.Stages {
		read := client.Bytes(s.Read)
		if s.ScanOf > 0 {
			read = fmt.Sprint("with ", s.ScanOf)
		}
		stages = append(stages, []any{i + 1, s.Name, s.Tasks, s.Tile, s.Device, read, client.Bytes(s.Written), s.To})
	}
	text += "\n" + stages.String() + "\n" + pretty.Table{
		{"tasks", fmt.Sprintf("%d, %d at once", e.Tasks, e.Slots)},
		{"peak memory", fmt.Sprintf("at most %s a process, %s a task", client.Bytes(e.PeakMemory), client.Bytes(e.TaskMemory))},
		{"scratch disk", client.Bytes(e.Scratch)},
		{"bytes read", client.Bytes(e.Read)},
		{"bytes written", client.Bytes(e.Written)},
	}.String()
	var reasons []string
	for _, s := range e.Stages {
		if s.DeviceReason != "" && !slices.Contains(reasons, s.DeviceReason) {
			reasons, text = append(reasons, s.DeviceReason), text+"on the "+s.Device+": "+s.DeviceReason+"\n"
		}
	}
	if verbose {
		text += "\n" + e.passes()
	}
	for _, warning := range e.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text
}

// passes lists what each pass did or declined, in the order of the passes.
func (e Explanation) passes() string {
	rows := pretty.Table{{"PASS", "OUTCOME", "WHY"}}
	for _, name := range plan.AllPasses() {
		before := len(rows)
		for _, note := range e.Passes {
			if note.Pass == name && note.Applied {
				rows = append(rows, []any{name, "applied", note.Text})
			} else if note.Pass == name {
				rows = append(rows, []any{name, "declined", note.Text})
			}
		}
		if len(rows) == before {
			rows = append(rows, []any{name, "idle", "it finds nothing to work on"})
		}
	}
	if e.MorePasses > 0 {
		return fmt.Sprintf("%vand %d more decisions\n", rows, e.MorePasses)
	}
	return rows.String()
}
