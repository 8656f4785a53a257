package expr

import (
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Input]("input", 0)
	declare[Constant]("constant", 0)
	declare[Literal]("literal", 0)
	declare[IntegerRange]("integer_range", 0)
	declare[FloatRange]("float_range", 0)
	declare[Normal]("normal", 0)
	declare[Uniform]("uniform", 0)
	declare[Integers]("integers", 0)
}

// Tensor is the attributes of an operation that has no input to take them from.
type Tensor struct {
	DType chunk.DType `json:"dtype"`
	Shape chunk.Shape `json:"shape"`
}

func (t Tensor) result([]*Node) (chunk.DType, chunk.Shape, error) { return t.DType, t.Shape, nil }

// ofKind is result for an operation that makes only some families of types.
func (t Tensor) ofKind(kinds ...chunk.Kind) (chunk.DType, chunk.Shape, error) {
	if !slices.Contains(kinds, t.DType.Kind()) {
		return invalid("the operation cannot make %v", t.DType)
	}
	return t.DType, t.Shape, nil
}

// Input is a file or a stored tensor, by the name that the job binds to it.
type Input struct {
	Tensor
	Name string `json:"name"`
	// Packed says that the program knows that the elements may stand for other values, and wants them as they are.
	Packed bool `json:"packed,omitempty"`
}

// Constant is a tensor of one value.
type Constant struct {
	Tensor
	Element []byte `json:"element"`
}

func (c Constant) result([]*Node) (chunk.DType, chunk.Shape, error) {
	if int64(len(c.Element)) != c.DType.Size() {
		return invalid("an element of %v is not %d bytes", c.DType, len(c.Element))
	}
	return c.DType, c.Shape, nil
}

// Constant returns a tensor whose every element has the given bytes.
func (g *Graph) Constant(d chunk.DType, shape chunk.Shape, element []byte) *Node {
	return g.Add(Constant{Tensor{d, shape}, element})
}

// Literal is a tensor that the graph holds, in C order.
type Literal struct {
	Tensor
	Elements []byte `json:"elements"`
}

func (l Literal) result([]*Node) (chunk.DType, chunk.Shape, error) {
	if int64(len(l.Elements)) != l.Shape.Size()*l.DType.Size() {
		return invalid("%v of shape %v is not %d bytes", l.DType, l.Shape, len(l.Elements))
	}
	return l.DType, l.Shape, nil
}

// Literal returns a tensor of the given elements, in C order.
func (g *Graph) Literal(d chunk.DType, shape chunk.Shape, elements []byte) *Node {
	return g.Add(Literal{Tensor{d, shape}, elements})
}

// IntegerRange is First + i*Step, wrapped into an integer type.
type IntegerRange struct {
	DType chunk.DType `json:"dtype"`
	Count int64       `json:"count"`
	First int64       `json:"first"`
	Step  int64       `json:"step"`
}

func (r IntegerRange) result([]*Node) (chunk.DType, chunk.Shape, error) {
	return Tensor{r.DType, chunk.Shape{r.Count}}.ofKind(chunk.Signed, chunk.Unsigned)
}

// FloatRange is the range that starts with First and Second, computed as NumPy's arange does.
type FloatRange struct {
	DType  chunk.DType `json:"dtype"`
	Count  int64       `json:"count"`
	First  Float       `json:"first"`
	Second Float       `json:"second"`
}

func (r FloatRange) result([]*Node) (chunk.DType, chunk.Shape, error) {
	return Tensor{r.DType, chunk.Shape{r.Count}}.ofKind(chunk.Float, chunk.Complex)
}

// Random is a tensor in which a value depends only on the seed and its position.
type Random struct {
	Tensor
	Seed uint64 `json:"seed,string"`
}

// Normal is normally distributed numbers.
type Normal struct {
	Random
	Mean      Float `json:"mean"`
	Deviation Float `json:"deviation"`
}

func (n Normal) result([]*Node) (chunk.DType, chunk.Shape, error) { return n.ofKind(chunk.Float) }

// Uniform is numbers spread evenly from Low up to High.
type Uniform struct {
	Random
	Low  Float `json:"low"`
	High Float `json:"high"`
}

func (u Uniform) result([]*Node) (chunk.DType, chunk.Shape, error) { return u.ofKind(chunk.Float) }

// Integers is integers spread evenly over the Count values from Low on, modulo 2^64. A Count of 0 stands for 2^64.
type Integers struct {
	Random
	Low   uint64 `json:"low,string"`
	Count uint64 `json:"count,string"`
}

func (i Integers) result([]*Node) (chunk.DType, chunk.Shape, error) {
	return i.ofKind(chunk.Boolean, chunk.Signed, chunk.Unsigned)
}
