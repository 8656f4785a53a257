// Package plan turns a logical graph into stages of tasks. It sees the finished graph and every consumer of each value,
// and decides in small named passes, each of which notes what it did or declined:
//
//  1. The rewrites (rewrite.go) replace parts of the graph with cheaper ones that give the same result.
//  2. Lowering (lower.go) builds a node of package exec for each logical one. Along the way it fuses maps, chooses what
//     to materialise and how to gather, and lets reductions and outputs share scans.
//  3. The last passes look at whole stages: they unpack compressed inputs once, and drop tiles that nothing reads.
//
// Where a shape depends on the data, the graph is planned in rounds. Each round but the last ends with stages that
// compute facts, and builds on what the earlier ones have lowered and spilled.
package plan

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

// The passes that are not rewrites.
const (
	dropDead    = "drop-dead"
	fuse        = "fuse"
	materialise = "materialise"
	gather      = "exchange"
	shareScans  = "share-scans"
	prune       = "prune"
)

// Passes returns the names of the passes that can be turned off, in their order.
func Passes() (names []string) {
	for _, r := range rewrites {
		names = append(names, r.name)
	}
	return append(names, fuse, materialise, gather, shareScans, exec.UnpackPass, prune)
}

// AllPasses is Passes with the one that cannot be turned off: what no result depends on is never planned.
func AllPasses() []string { return append([]string{dropDead}, Passes()...) }

// MaxOperations returns the most steps that a program's graph may take, so that planning fits the memory that a process
// with tasks of some budget has beside them.
func MaxOperations(budget exec.Budget) int { return int(min(max(budget>>11, 1<<15), 1<<19)) }

// Config is all that decides a plan, besides the graph.
type Config struct {
	Budget exec.Budget
	// Layout returns how an input is kept.
	Layout          func(name string) exec.Layout
	Float32Products bool
	Card            exec.Card
	// Without names passes to turn off. That changes no result, beyond the last bits of a sum.
	Without []string
}

// Target is a result and the form in which it is written. The fields are those of exec.Target.
type Target struct {
	Node           *expr.Node
	Report, Blocks bool
	Chunk          chunk.Shape
	ChunkBytes     int64
}

// Planner plans one job. Like the graph that it adds to, it panics with an expr.Error at a node that cannot be made.
type Planner struct {
	Config
	g         *expr.Graph
	b         *exec.Builder
	live      int // of the program's own nodes
	planned   int // the nodes that rewrites have added to the graph
	rewritten map[*expr.Node]*expr.Node
	lowered   map[*expr.Node]*exec.Node
	totals    map[*expr.Node]view.Counts
	bitmaps   map[*expr.Node]view.Bitmap
}

// New returns a planner for the nodes of a graph.
func New(g *expr.Graph, c Config) (*Planner, error) {
	for _, name := range c.Without {
		if !slices.Contains(Passes(), name) {
			return nil, fmt.Errorf("the planner has no pass %.40q", name)
		}
	}
	b := exec.NewBuilder(c.Budget)
	b.Float32Products, b.Card, b.Unfused = c.Float32Products, c.Card, slices.Contains(c.Without, fuse)
	return &Planner{
		Config: c, g: g, b: b,
		rewritten: map[*expr.Node]*expr.Node{}, lowered: map[*expr.Node]*exec.Node{}, totals: map[*expr.Node]view.Counts{},
		bitmaps: map[*expr.Node]view.Bitmap{},
	}, nil
}

func (p *Planner) on(pass string) bool { return !slices.Contains(p.Without, pass) }

// Warn adds a remark for the user to the plan.
func (p *Planner) Warn(format string, args ...any) { p.b.Warn(format, args...) }

// Probe adds the stages that compute some facts: nodes with one element of eight bytes. Later lists the nodes that the
// rest of the program is known to read.
func (p *Planner) Probe(facts, later []*expr.Node) error {
	r := p.newRound(facts, later, nil)
	if err := r.lower(); err != nil {
		return err
	}
	var stages []*exec.Stage
	for _, fact := range r.roots {
		stages = append(stages, p.b.Probe(p.lowered[fact]))
	}
	_, err := p.append(stages)
	return err
}

// Partial returns the plan so far, which ends with facts that the job has yet to compute.
func (p *Planner) Partial() *exec.Plan { return p.b.Plan(true) }

// Finish adds the stages that compute the job's results, and returns the plan.
func (p *Planner) Finish(targets []Target) (*exec.Plan, error) {
	roots := make([]*expr.Node, len(targets))
	for i, t := range targets {
		roots[i] = t.Node
	}
	r := p.newRound(roots, nil, targets)
	if dead := p.g.Len() - p.planned - p.live; dead > 0 {
		p.b.Note(dropDead, true, "%d of %d nodes are dropped, as no result depends on them", dead, dead+p.live)
	}
	if err := r.lower(); err != nil {
		return nil, err
	}
	for i, stage := range r.outputs {
		stage.Index = i
	}
	stages, err := p.append(r.outputs)
	if err != nil {
		return nil, err
	}
	if p.on(prune) {
		if dropped := exec.Prune(stages); dropped > 0 {
			p.b.Note(prune, true, "%d tiles of spills are left out, as nothing reads them", dropped)
		}
	}
	return p.b.Plan(false), nil
}

// append adds some stages to the plan, with all that they need, and returns those that are new.
func (p *Planner) append(last []*exec.Stage) ([]*exec.Stage, error) {
	if err := p.b.UnpackOnce(exec.Pending(last), p.on(exec.UnpackPass)); err != nil {
		return nil, err
	}
	stages := p.b.Append(last)
	p.noteFusion(stages)
	return stages, nil
}
