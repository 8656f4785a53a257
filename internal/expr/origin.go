package expr

import "slices"

// Origins returns the names of the inputs that a node is computed from, in the order in which they were first used.
func Origins(n *Node) (names []string) {
	for _, below := range Reachable([]*Node{n}, nil) {
		if input, ok := below.Op.(Input); ok && !slices.Contains(names, input.Name) {
			names = append(names, input.Name)
		}
	}
	return names
}

// Holds returns the names of the inputs whose elements a node holds, if it only moves them and adds none. Else it
// returns nil.
func Holds(n *Node) (names []string) {
	seen, stack := map[*Node]bool{}, []*Node{n}
	for len(stack) > 0 {
		if n, stack = stack[len(stack)-1], stack[:len(stack)-1]; seen[n] {
			continue
		}
		seen[n] = true
		if input, ok := n.Op.(Input); ok {
			names = append(names, input.Name)
		} else if from := moved(n); from != nil {
			stack = append(stack, from...)
		} else {
			return nil
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// moved returns the inputs from which a node takes all its elements, or nil if it makes any.
func moved(n *Node) []*Node {
	switch op := n.Op.(type) {
	case View, Reshape, Repeat, Take, Expand:
		return n.Inputs[:1]
	case Concat:
		return n.Inputs
	case Pad:
		if op.Mode != "constant" {
			return n.Inputs
		}
	case Sort:
		if !op.Positions {
			return n.Inputs
		}
	}
	return nil
}
