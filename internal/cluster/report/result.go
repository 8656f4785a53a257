// Package report has the JSON documents that describe results, plans, jobs and workers. The submit command prints them
// under --json, and the HTTP API answers with them.
package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"outcore/chunk"
	"outcore/internal/cluster/job"
	"outcore/internal/display/pretty"
	"outcore/ops"
)

// Result is an output or a printed value.
type Result struct {
	Name        string      `json:"name,omitempty"`
	Destination string      `json:"destination,omitempty"`
	DType       chunk.DType `json:"dtype,omitempty"`
	Shape       chunk.Shape `json:"shape"`
	Text        string      `json:"text,omitempty"`
	// Values are nested lists of all the elements, if there are few. What JSON has no number for is a string.
	Values any `json:"values,omitempty"`
}

func newResult(spec job.Spec, i int, r ops.Result) Result {
	described := Result{Name: r.Name, DType: r.DType, Shape: r.Shape, Text: r.Text}
	if i < len(spec.Outputs) {
		described.Destination = spec.Outputs[i].String()
	}
	return described
}

// Heading returns the line that names a result, its shape and its type.
func (r Result) Heading() string {
	heading := fmt.Sprintf("shape=%v dtype=%v", r.Shape, r.DType)
	if r.DType == 0 {
		heading = r.Text
	}
	return strings.TrimPrefix(r.Name+": "+heading, ": ")
}

// Results describes what a job has made.
func Results(record job.Record) []Result {
	all := []Result{}
	for i, r := range record.Results {
		described := newResult(record.Spec, i, r.Result)
		if described.Destination == "" && r.DType != 0 {
			if described.Text = pretty.Tensor(r.DType, r.Shape, r.Edge, r.Elements); r.Edge == 0 && (r.Shape.Size() > 0 || len(r.Shape) == 1) {
				described.Values = nest(r.Shape, pretty.Scalars(r.DType, r.Elements))
			}
		}
		all = append(all, described)
	}
	return all
}

func nest(shape chunk.Shape, texts []string) any {
	if len(shape) == 0 {
		if literal := strings.ToLower(texts[0]); json.Valid([]byte(literal)) {
			return json.RawMessage(literal)
		}
		return texts[0]
	}
	items := make([]any, shape[0])
	for i := range items {
		items[i] = nest(shape[1:], texts[int64(i)*shape[1:].Size():])
	}
	return items
}
