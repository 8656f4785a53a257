package expr

// nodeBytes is about what a node takes in memory, with its operation, its shape and its entry in a graph.
const nodeBytes = 384

func (n *Node) footprint() int64 {
	if literal, ok := n.Op.(Literal); ok {
		return nodeBytes + int64(len(literal.Elements))
	}
	return nodeBytes + 8*int64(len(n.Inputs))
}

// Footprint returns about the memory that the graph's nodes take.
func (g *Graph) Footprint() int64 { return g.footprint }

// Retain forgets the nodes that no root is computed from, and returns the set of those that stay. No other may be used
// with the graph again.
func (g *Graph) Retain(roots []*Node) map[*Node]bool {
	live := map[*Node]bool{}
	for _, n := range Reachable(roots, nil) {
		live[n] = true
	}
	nodes := make(map[digest]*Node, len(live)) // a map does not shrink
	g.footprint = 0
	for key, n := range g.nodes {
		if live[n] {
			nodes[key] = n
			g.footprint += n.footprint()
		}
	}
	g.nodes = nodes
	return live
}
