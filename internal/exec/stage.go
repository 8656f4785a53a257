package exec

import (
	"cmp"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
)

// Role says what becomes of a stage's tiles.
type Role uint8

// The roles of a stage.
const (
	Spills  Role = iota // each is kept as a piece of scratch
	Probes              // the only one is a fact
	Reports             // the only one is a result that goes back in a message
	Outputs             // they are written to an output
)

// Stage is a node cut into tiles. Its tasks are independent, and give the same result however often they run.
type Stage struct {
	ID    int
	Role  Role
	Index int // of the fact or the output
	Node  *Node
	Grid  chunk.Grid
	Chunk chunk.Shape // of an output kept in blocks; a tile is a whole number of them
	After []int       // the stages whose spills it reads
	// Provenance is an output's, from which its labels are worked out. No task depends on it.
	Provenance expr.Provenance `fingerprint:"-"`

	order  []int   // of a tile's axes in memory
	only   []int64 // the tiles that anything reads, or nil for all
	budget Budget
	scan   *Scan // that it shares with other stages, or nil
	// wholeTiles says that its node is made to be read a tile at a time, and may use the workspace without being heavy.
	wholeTiles bool
	// unpacked has the spills that stand in for some of its packed inputs.
	unpacked map[string]*Node
}

// Tasks returns the number of tasks.
func (s *Stage) Tasks() int64 {
	if s.only != nil {
		return int64(len(s.only))
	}
	return s.Grid.Len()
}

// Box returns the region that a task computes.
func (s *Stage) Box(task int64) chunk.Region { return s.Grid.Box(s.tile(task)) }

// MaxTableBytes is the size of the largest spill that counts as a table.
const MaxTableBytes = 1 << 20

// IsTable reports whether the stage is a spill of a few pieces, so small that they are worth fetching whole and keeping.
func (s *Stage) IsTable() bool {
	_, shortened := s.Node.Op.(Shortener)
	return s.Role == Spills && !shortened && s.Tasks() <= 2 && s.Node.Bytes() <= MaxTableBytes
}

// tile returns the number in the grid of the tile that a task computes.
func (s *Stage) tile(task int64) int64 {
	if s.only != nil {
		return s.only[task]
	}
	return task
}

// Name lists the stage's operations, from its inputs up.
func (s *Stage) Name() string {
	var names []string
	s.Node.Visit(func(n *Node) {
		if _, isInput := n.Op.(*input); n.Name != "" && !isInput && !slices.Contains(names, n.Name) {
			names = append(names, n.Name)
		}
	})
	if s.order != nil {
		names = append(names, "shuffle")
	}
	if len(names) > 6 {
		names = slices.Concat(names[:2], []string{"..."}, names[len(names)-3:])
	}
	return cmp.Or(strings.Join(names, ", "), "copy")
}

// Visit calls do once for the node and each that its stage computes it from, inputs first.
func (n *Node) Visit(do func(*Node)) { n.visit(map[*Node]bool{}, do) }

func (n *Node) visit(seen map[*Node]bool, do func(*Node)) {
	if !seen[n] {
		seen[n] = true
		for _, input := range n.Inputs {
			input.visit(seen, do)
		}
		do(n)
	}
}

// reads returns a node and a region whose evaluation reads what a task does.
func (s *Stage) reads(task int64) (*Node, chunk.Region) {
	if s.scan != nil {
		return s.scan.root, s.scan.grid.Box(s.tile(task))
	}
	return s.Node, s.Box(task)
}

// walk is Node.walk for what a task reads.
func (s *Stage) walk(task int64, guess bool, leaf Need) {
	n, r := s.reads(task)
	n.walk(r, guess, func(n *Node, r chunk.Region) { leaf(s.resolve(n), r) })
}

// resolve returns the spill that the stage reads in the place of a leaf, or else the leaf.
func (s *Stage) resolve(leaf *Node) *Node {
	if op, ok := leaf.Op.(*input); ok && s.unpacked[op.name] != nil {
		return s.unpacked[op.name]
	}
	return leaf
}

// spills returns the stages whose spills the stage reads.
func (s *Stage) spills() (stages []*Stage) {
	s.Node.Visit(func(n *Node) {
		if op, spilled := s.resolve(n).Op.(*spill); spilled {
			stages = append(stages, op.stage)
		}
	})
	return stages
}

// fewPieces is the most pieces of one spill that Sources lists.
const fewPieces = 64

// Sources reports about where a task reads: regions of inputs, and the number of elements in pieces of spills. It
// returns how many elements the task generates or writes, and false if it reads from all over a spill.
func (s *Stage) Sources(task int64, inputs func(name string, r chunk.Region), pieces func(stage int, piece, elements int64)) (made float64, narrow bool) {
	count, made := 0, float64(s.Box(task).Shape().Size())
	s.walk(task, true, func(leaf *Node, r chunk.Region) {
		switch op := leaf.Op.(type) {
		case *input:
			inputs(op.name, r)
		case *spill:
			for o := range op.stage.Grid.Overlaps(r) {
				if count++; count > fewPieces {
					break
				}
				if piece, planned := op.stage.task(o.Cell); planned {
					pieces(op.stage.ID, piece, o.InCell.Shape().Size())
				}
			}
		default:
			made += float64(r.Shape().Size())
		}
	})
	return made, count <= fewPieces
}
