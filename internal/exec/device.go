package exec

import (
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

// Offloads reports whether a worker with a device would use it for the stage.
func (s *Stage) Offloads(always bool) (uses bool) {
	s.Node.Visit(func(n *Node) {
		if op, ok := n.Op.(Offloader); ok && (always || op.Pays() && n.Bytes() >= leastOffload) {
			uses = true
		}
	})
	return uses
}
