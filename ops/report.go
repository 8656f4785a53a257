package ops

import (
	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/plan"
)

const (
	// As in NumPy, a tensor of more than printAll elements is printed by printEdge elements at each end of each axis.
	printAll  = 1000
	printEdge = 3
	// reportBytes is the most that all reported elements take, as they travel in one message.
	reportBytes = 256 << 10
	maxReports  = 16
)

// report returns what is printed of a value, and computes no more of it than that.
func (s *scope) report(last value, names []string) (o outcome) {
	values, prints := last.data.(printout)
	if !prints {
		values = printout{last}
	}
	var parts []value
	for _, v := range values {
		if items := tensorsIn(v); items != nil {
			parts = append(parts, items...)
		} else {
			parts = append(parts, v)
		}
	}
	if len(parts) > maxReports {
		last.fail("this is %d tensors, and at most %d can be printed", len(parts), maxReports)
	}
	for i, part := range parts {
		result, shown := Result{Text: part.String()}, s.g.Constant(chunk.Bool, chunk.Shape{0}, []byte{0})
		if text, ok := part.data.(string); ok && prints && text != "" {
			result.Text = text[:min(len(text), 4096)]
		} else if x, ok := part.data.(*expr.Node); ok {
			result, shown = Result{DType: x.DType, Shape: x.Shape, Dimensions: x.Dimensions()}, x
			for edge := int64(printEdge); x.Shape.Size() > printAll; edge-- {
				if edge == 0 {
					part.fail("this has too many axes to print; write it to a file with -o")
				}
				if result.Edge, shown = edge, s.g.Add(expr.Edges{Keep: edge}, x); shown.Bytes() <= reportBytes/int64(len(parts)) {
					break
				}
			}
		}
		if len(names) == len(parts) {
			result.Name = names[i]
		}
		if part.isTensor() {
			o.values = append(o.values, expr.Output{Name: result.Name, Node: part.tensor()})
		}
		o.targets, o.results = append(o.targets, plan.Target{Node: shown, Report: true}), append(o.results, result)
	}
	return o
}
