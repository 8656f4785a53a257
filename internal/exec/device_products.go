package exec

import (
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// Multiplier is a Device that may also multiply matrices of float32. Its last bits may differ from the CPU's.
type Multiplier interface {
	// Multiplies reports whether it can.
	Multiplies() (bool, error)
	// Multiply writes what a product's Fold says for each of its rows.
	Multiply(results []byte, p Product) (bool, error)
}

// Product is that of each of some rows with each of some columns.
type Product struct {
	// Rows and Columns have the inner axis last, and are dense in either order.
	Rows, Columns strided.Array
	Fold          RowFold
	// First is the position of the first column.
	First int64
	// K and Codec are those of BestOfRows.
	K     int64
	Codec *kernel.Codec
}

// RowFold is what a device makes of each row of a product.
type RowFold int

// The folds from SumOfRows on give a Folded.
const (
	KeepRows   RowFold = iota // its elements
	AddRows                   // the same, added to those that are there
	BestOfRows                // its first K pairs
	SumOfRows
	MinOfRows
	MaxOfRows
	NaNMinOfRows
	NaNMaxOfRows
)

// Folded is a sum, or an extreme and its first position.
type Folded struct {
	Value    float64
	Position int64
}

// Factored is the Op of a product that a device may compute.
type Factored interface {
	Offloader
	// Terms returns how many products of elements a node sums, or 0 if no device can.
	Terms(n *Node) float64
	// Factors returns the operands of a node whose axes are one of length 1, the rows and the columns.
	Factors(n *Node) ([2]Factor, bool)
}

// Factor is an operand of a product.
type Factor struct {
	Node       *Node
	InnerFirst bool
}

// Multiplier returns the device, if a product with some bytes of results should go there.
func (o *Offload) Multiplier(op Offloader, bytes int64) (Multiplier, error) {
	device, is := o.Device.(Multiplier)
	if !is || !o.Wants(op, bytes) {
		return nil, nil
	} else if able, err := device.Multiplies(); !able {
		return nil, err
	}
	return device, nil
}
