package ops

import (
	"fmt"
	"slices"

	"outcore/internal/expr"
	"outcore/internal/lang"
)

// runGraph takes a logical graph in the place of a program. Its named outputs are as if assigned, and its last value is
// its outputs that have no name, or else all of them.
func (s *scope) runGraph() (last value, names []string, err error) {
	last = value{s: s}
	if len(s.request.Graph) > expr.MaxBytes {
		return last, nil, fmt.Errorf("the graph is above the limit of %d MiB", expr.MaxBytes>>20)
	}
	outputs, err := s.g.Unmarshal(s.request.Graph)
	if err != nil {
		return last, nil, err
	}
	var roots []*expr.Node
	for _, o := range outputs {
		roots = append(roots, o.Node)
	}
	var checks []value
	for _, n := range expr.Reachable(roots, nil) {
		switch op := n.Op.(type) {
		case expr.Input:
			if err := s.checkInput(n, op.Name); err != nil {
				return last, nil, err
			}
		case expr.Expand:
			checks = last.checkTotal(checks, n.Inputs[1], op.Total)
		case expr.Nonzero:
			checks = last.checkTotal(checks, n.Inputs[0], op.Total)
		}
	}
	var named, unnamed []value
	for _, o := range outputs {
		v := last.whenKnown(slices.Clone(checks), func([]value) any { return o.Node })
		if o.Name == "" {
			unnamed = append(unnamed, v)
		} else {
			s.variables[o.Name], named, names = v, append(named, v), append(names, o.Name)
		}
	}
	if unnamed != nil {
		named, names = unnamed, nil
	}
	if len(named) == 1 {
		return named[0], names, nil
	}
	return last.whenKnown(named, func(known []value) any { return tuple(known) }), names, nil
}

// checkInput reports whether the tensor of a name is what a graph takes it for.
func (s *scope) checkInput(n *expr.Node, name string) error {
	layout, stored, err := s.input(name)
	switch {
	case err != nil:
		return err
	case layout == nil:
		return fmt.Errorf("the graph reads %q, which is not bound with %s=FILE or a stored tensor%s", name, name, lang.Suggest(name, stored))
	case layout.DType != n.DType || !slices.Equal(layout.Shape, n.Shape):
		return fmt.Errorf("the graph takes %q for %v %v, and it is %v %v", name, n.DType, n.Shape, layout.DType, layout.Shape)
	}
	return nil
}

// checkTotal returns a check that some counts add up to what a graph claims. It waits for the earlier checks, on whose
// totals its counts may depend.
func (v value) checkTotal(earlier []value, counts *expr.Node, claimed int64) []value {
	return []value{v.whenKnown(earlier, func([]value) any {
		if total := v.total(counts); total != claimed {
			v.fail("the graph has a total of %d for counts that add up to %d", claimed, total)
		}
		return nil
	})}
}
