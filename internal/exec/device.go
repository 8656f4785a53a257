package exec

import (
	"cmp"
	"errors"

	"outcore/chunk"
	"outcore/internal/exec/kernel"
)

// ErrDevice is wrapped by the error of a device that has failed. The task can be run again without it.
var ErrDevice = errors.New("the GPU has failed")

// Device runs kernels somewhere else than on the CPU, with the same results. A kernel that reports false has left the
// work to the CPU.
type Device interface {
	// Sort sorts each run of lane words.
	Sort(words kernel.Words, lane int64) (bool, error)
	// Partition is kernel.Partition.
	Partition(words, splitters kernel.Words, starts []int64) (bool, error)
	// TopK gives the first k pairs of each run of lane elements, whose positions start at first.
	TopK(best []kernel.Pair, elements []byte, codec *kernel.Codec, lane, first, k int64) (bool, error)
	// Gather fills a C-order array. Offsets has a table for each axis in turn, and an element is the one of src at the
	// sum of its entries; but an entry of -1 or -2 makes it the first or second of fills.
	Gather(dst, src []byte, size int64, shape chunk.Shape, offsets []int64, fills []byte) (bool, error)
}

// Offload is a task's use of a device. The zero value has none.
type Offload struct {
	Device Device
	// Always sends the device every kernel, and not only those that repay their transfers.
	Always bool
	// Used is set once a kernel has run there.
	Used bool
}

// Offloader is an Op that has a kernel for a device.
type Offloader interface {
	// Pays reports whether the kernel does much more than the transfers cost. Copies and scans do not.
	Pays() bool
}

// leastOffload is the size below which starting a kernel costs more than it saves.
const leastOffload = 1 << 20

// Wants reports whether an Op's work on some bytes should go to the device.
func (o *Offload) Wants(op Offloader, bytes int64) bool {
	return o.Device != nil && bytes > 0 && (o.Always || op.Pays() && bytes >= leastOffload)
}

// Try runs a kernel on the device if it is wanted there, and reports whether that is the end of it, well or badly.
func (o *Offload) Try(op Offloader, bytes int64, run func(Device) (bool, error)) (bool, error) {
	if !o.Wants(op, bytes) {
		return false, nil
	}
	ran, err := run(o.Device)
	o.Used = o.Used || ran
	return ran || err != nil, err
}

// Offloads reports whether a worker with a device has kernels for the stage: any, or else ones that repay their transfers.
func (s *Stage) Offloads(always bool) (uses bool) {
	s.Node.Visit(func(n *Node) {
		if product, is := n.Op.(Factored); is && product.Terms(n) == 0 {
			return
		}
		if op, ok := n.Op.(Offloader); ok && (always || op.Pays() && n.Bytes() >= leastOffload) {
			uses = true
		}
	})
	return uses
}

// CardWork is a kind of work for which it may pay to start a card.
type CardWork string

// The kinds. A stage with a WholeLane cannot do without the card.
const (
	NoCardWork CardWork = ""
	Sorts      CardWork = "sorts"
	Products   CardWork = "multiplies"
	WholeLane  CardWork = "holds a lane"
)

// Starting a card takes some tenths of a second, in which the CPU sorts or sums about this much.
const (
	leastSorted = 256 << 20
	leastTerms  = 1 << 35
)

// CardWork returns the work of the stage, and of those that run together with it, that is worth starting a card for.
func (s *Stage) CardWork() (work CardWork) {
	for _, member := range s.Together() {
		member.Node.Visit(func(n *Node) {
			switch op := n.Op.(type) {
			case LaneHolder:
				work = WholeLane
			case Factored:
				if op.Terms(n) >= leastTerms && work != WholeLane {
					work = Products
				}
			case Offloader:
				if op.Pays() && n.Bytes() >= leastSorted {
					work = cmp.Or(work, Sorts)
				}
			}
		})
	}
	return work
}

// Card is the sizes of a card that a plan is made for. The zero value is none.
type Card struct {
	// Task is the bytes that each task has there, and Lane those of the longest lane that it can hold.
	Task int64 `json:"task_bytes"`
	Lane int64 `json:"lane_bytes"`
}

// ErrNeedsCard says that a task was planned for a card that it does not have. Its job is to be planned again without.
var ErrNeedsCard = errors.New("the task needs a GPU with room for a whole lane")

// LaneHolder is an Op that needs a LaneSorter.
type LaneHolder interface {
	// Holds marks the Op.
	Holds()
}

// LaneSorter is a Device that holds one sorted lane, for all the tasks that want a part of it.
type LaneSorter interface {
	// ReadSorted fills dst with a lane's words from some rank on. It first reads and sorts the lane, unless it holds it.
	ReadSorted(l Lane, rank int64, dst kernel.Words) (bool, error)
}

// Lane is words that are read in pieces.
type Lane struct {
	Key    any // tells it from other lanes
	Length int64
	// Fill puts the words from some place on in a piece of Buffer.
	Buffer kernel.Words
	Fill   func(at int64, piece kernel.Words) error
}
