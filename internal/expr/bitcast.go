package expr

import "outcore/chunk"

func init() { declare[Bitcast]("bitcast", 1) }

// Bitcast is the bytes of its input's last axis as elements of another type, which is not bool.
type Bitcast struct {
	DType chunk.DType `json:"dtype"`
}

func (b Bitcast) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, last := inputs[0], inputs[0].Rank()-1
	if b.DType <= chunk.Bool || last < 0 || x.Shape[last]*x.Size()%b.DType.Size() != 0 {
		return invalid("the last axis of %v is not a whole number of %v", x, b.DType)
	}
	return b.DType, x.Shape.With(last, x.Shape[last]*x.Size()/b.DType.Size()), nil
}
