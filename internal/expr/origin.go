package expr

import (
	"maps"
	"slices"
)

// Provenance is what a result takes from the inputs, besides their elements.
type Provenance struct {
	Axes []Axis `json:"axes,omitempty"`
	// Holds names the inputs whose elements it holds, if it only moves them.
	Holds []string `json:"holds,omitempty"`
	// Origins are the inputs that it is computed from, in the order in which the program first uses them.
	Origins []Origin `json:"origins,omitempty"`
}

// Origin is an input that a result is computed from.
type Origin struct {
	Input string `json:"input"`
	// Picked has, by axis, the one index that the result takes along it, as in x[3].
	Picked map[int]int64 `json:"picked,omitempty"`
}

// ProvenanceOf returns a result's. The nodes in standIns count as inputs of those names, for what the result holds.
func ProvenanceOf(n *Node, standIns map[*Node]string) Provenance {
	return Provenance{n.Axes, holds(n.Bare(), standIns), origins(n.Bare())}
}

func origins(root *Node) (found []Origin) {
	picked := map[*Node]map[int]int64{root: nil}
	for _, n := range slices.Backward(Reachable([]*Node{root}, nil)) {
		if input, ok := n.Op.(Input); ok {
			found = append(found, Origin{input.Name, picked[n]})
		}
		for _, x := range n.Inputs {
			ours := pickedOf(x, n, picked[n])
			if others, seen := picked[x]; seen {
				maps.DeleteFunc(ours, func(axis int, index int64) bool { other, has := others[axis]; return !has || other != index })
			}
			picked[x] = ours
		}
		delete(picked, n)
	}
	slices.Reverse(found)
	return found
}

// pickedOf returns the axes of x along which one index is read, when its consumer is read at some single indices.
func pickedOf(x, consumer *Node, at map[int]int64) map[int]int64 {
	picked := map[int]int64{}
	switch op := consumer.Op.(type) {
	case View:
		maps.Insert(picked, slices.All(op.Origin))
		for axis, d := range op.Dims {
			if _, single := picked[d.From]; d.Step == 0 || d.Len == 1 || !single {
				continue
			} else if index, has := at[axis]; has {
				picked[d.From] += index * d.Step
			} else {
				delete(picked, d.From)
			}
		}
	case Reduce:
		maps.Copy(picked, at)
		maps.DeleteFunc(picked, func(axis int, _ int64) bool { return slices.Contains(op.Axes, axis) })
	default:
		for axis, index := range at {
			if own := axis - consumer.Rank() + x.Rank(); Elementwise(consumer) && own >= 0 && x.Shape[own] == consumer.Shape[axis] {
				picked[own] = index
			}
		}
	}
	return picked
}

// holds returns the names of the inputs whose elements a node holds, if it only moves them and adds none. Else it
// returns nil.
func holds(n *Node, standIns map[*Node]string) (names []string) {
	seen, stack := map[*Node]bool{}, []*Node{n}
	for len(stack) > 0 {
		if n, stack = stack[len(stack)-1], stack[:len(stack)-1]; seen[n] {
			continue
		}
		seen[n] = true
		if name, stands := standIns[n]; stands {
			names = append(names, name)
		} else if input, ok := n.Op.(Input); ok {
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
