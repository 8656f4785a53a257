package format

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// Variable is a small array that goes with a tensor and is held in memory: a coordinate, its bounds, or a map's
// projection. It is not changed once it is made.
type Variable struct {
	// Name is its key, from the group of the tensor that it goes with.
	Name string `json:"name"`
	// DType is 0 if it has Strings. They and Elements are in C order.
	DType    chunk.DType `json:"dtype,omitempty"`
	Shape    chunk.Shape `json:"shape"`
	Elements []byte      `json:"elements,omitempty"`
	Strings  []string    `json:"strings,omitempty"`
	Description
	// Coordinate says that it labels elements, as bounds and projections do not.
	Coordinate bool `json:"coordinate,omitempty"`
}

// Labels are all that is known of a tensor besides its elements.
type Labels struct {
	Description
	Variables []Variable `json:"variables,omitempty"`
}

// Group is what a destination that gets every key of a dataset gets besides.
type Group struct {
	Path string `json:"path"`
	// Attributes are those of the group and of the groups in it, by their paths from it.
	Attributes map[string]Attributes `json:"attributes,omitempty"`
	// Variables are those that go with no tensor.
	Variables []Variable `json:"variables,omitempty"`
}

// MaxVariable is the most bytes of a variable.
const MaxVariable = 32 << 20

// Bytes returns about the memory that it takes.
func (v Variable) Bytes() int64 {
	size := int64(len(v.Elements)) + v.Description.Bytes()
	for _, text := range v.Strings {
		size += int64(len(text)) + 16
	}
	return size
}

// Valid reports whether it has the elements and dimensions that its shape needs.
func (v Variable) Valid() bool {
	if v.Shape.Check(chunk.Complex128) != nil || v.Dimensions != nil && len(v.Dimensions) != len(v.Shape) {
		return false
	} else if v.DType == 0 {
		return int64(len(v.Strings)) == v.Shape.Size()
	}
	return int64(len(v.Elements)) == v.Shape.Size()*v.DType.Size()
}

// Slice returns a span of it along an axis.
func (v Variable) Slice(axis int, s chunk.Span) Variable {
	if s.Count == v.Shape[axis] && s.Step == 1 {
		return v
	}
	v.Elements, v.Strings = sliceItems(v.Elements, v.Shape, axis, s), sliceItems(v.Strings, v.Shape, axis, s)
	v.Shape = v.Shape.With(axis, s.Count)
	return v
}

// Pick returns one index of it along an axis, without that axis.
func (v Variable) Pick(axis int, index int64) Variable {
	v = v.Slice(axis, chunk.Range(index, 1))
	v.Shape, v.Dimensions = slices.Delete(slices.Clone(v.Shape), axis, axis+1), slices.Delete(slices.Clone(v.Dimensions), axis, axis+1)
	return v
}

// sliceItems slices an array each of whose elements is some number of items.
func sliceItems[T any](items []T, shape chunk.Shape, axis int, s chunk.Span) (sliced []T) {
	if len(items) == 0 {
		return nil
	}
	row := int64(len(items)) / shape[:axis+1].Size()
	for outer := range shape[:axis].Size() {
		for i := range s.Count {
			sliced = append(sliced, items[(outer*shape[axis]+s.At(i))*row:][:row]...)
		}
	}
	return sliced
}

// Concatenate joins variables along an axis, with times in the first one's units. Errors call them by some names.
func Concatenate(ctx context.Context, names []string, pieces []Variable, axis int) (Variable, error) {
	first := pieces[0]
	if len(pieces) == 1 {
		return first, nil
	}
	var sources []Source
	for i, piece := range pieces {
		if (piece.DType == 0) != (first.DType == 0) || len(piece.Shape) != len(first.Shape) || !slices.Equal(piece.Shape.With(axis, 0), first.Shape.With(axis, 0)) {
			return first, fmt.Errorf("%q has another type or shape in %s than in %s", first.Name, names[i], names[0])
		}
		sources = append(sources, heldSource{piece})
	}
	if first.DType != 0 {
		joined, err := joinAlong(ctx, names, sources, axis, false)
		if err != nil {
			return first, err
		}
		v, err := ReadVariable(ctx, first.Name, joined)
		v.Coordinate = first.Coordinate
		return v, err
	}
	joined := first
	joined.Shape, joined.Strings = first.Shape.With(axis, 0), nil
	for _, piece := range pieces {
		joined.Shape[axis] += piece.Shape[axis]
	}
	for outer := range first.Shape[:axis].Size() {
		for _, piece := range pieces {
			row := piece.Shape[axis:].Size()
			joined.Strings = append(joined.Strings, piece.Strings[outer*row:][:row]...)
		}
	}
	return joined, nil
}

// Same reports whether two variables have the same values, though perhaps in other types or units of time.
func (v Variable) Same(other Variable) bool {
	if !slices.Equal(v.Shape, other.Shape) || !slices.Equal(v.Strings, other.Strings) || (v.DType == 0) != (other.DType == 0) {
		return false
	} else if v.DType == 0 {
		return true
	}
	pair, err := inCommonUnits(context.Background(), []string{"", ""}, []Source{heldSource{v}, heldSource{other}})
	if err != nil {
		return false
	}
	var values [2]Variable
	for i, source := range pair {
		if values[i], err = ReadVariable(context.Background(), "", source); err != nil {
			return false
		}
	}
	a, b := values[0], values[1]
	if a.DType == b.DType && bytes.Equal(a.Elements, b.Elements) {
		return reflect.DeepEqual(scaling(a), scaling(b))
	}
	return a.DType != b.DType && reflect.DeepEqual(scaling(a), scaling(b)) &&
		slices.Equal(convert.From[complex128](chunk.Complex128, a.DType, a.Elements), convert.From[complex128](chunk.Complex128, b.DType, b.Elements))
}

func scaling(v Variable) (scaleAndOffset [2]*float64) {
	if e := v.Encoding(v.DType); e != nil {
		return [2]*float64{e.Scale, e.Offset}
	}
	return scaleAndOffset
}

// heldSource is a variable of numbers as a Source.
type heldSource struct{ v Variable }

func (h heldSource) Layout() exec.Layout {
	return exec.Layout{DType: h.v.DType, Shape: h.v.Shape, Encoding: h.v.Encoding(h.v.DType)}
}

func (h heldSource) Read(_ context.Context, r chunk.Region, dst strided.Array, _ *Workspace) error {
	strided.Copy(dst, strided.Dense(h.v.Elements, h.v.DType.Size(), h.v.Shape).Box(r))
	return nil
}

func (h heldSource) Description() Description { return h.v.Description }
func (heldSource) Stamp() (string, error)     { return "", nil }
func (heldSource) Close() error               { return nil }

// ReadVariable reads all of a source of at most MaxVariable bytes.
func ReadVariable(ctx context.Context, name string, source Source) (Variable, error) {
	if held, is := source.(heldSource); is {
		return held.v, nil
	}
	l := source.Layout()
	v := Variable{Name: name, DType: l.DType, Shape: l.Shape, Description: Describe(source)}
	if l.Shape.Size() > MaxVariable/l.DType.Size() {
		return v, fmt.Errorf("%q is above the limit of %d bytes", name, MaxVariable)
	}
	var err error
	v.Elements, err = readBox(ctx, source, chunk.Whole(l.Shape))
	return v, err
}

// readBox reads a small region outside a task.
func readBox(ctx context.Context, source Source, box chunk.Region) ([]byte, error) {
	size := source.Layout().DType.Size()
	elements := make([]byte, box.Shape().Size()*size)
	if len(elements) == 0 {
		return elements, nil
	}
	return elements, outsideTask(func(w *Workspace) error { return source.Read(ctx, box, strided.Dense(elements, size, box.Shape()), w) })
}

// outsideTask calls do with a small workspace.
func outsideTask(do func(*Workspace) error) error {
	memory := smallWorkspaces.Get().(*smallWorkspace)
	defer smallWorkspaces.Put(memory)
	w := Workspace{Bounce: memory.bounce[:]}
	w.Reset(memory.cache[:])
	return do(&w)
}

type smallWorkspace struct {
	bounce [strided.BounceBytes]byte
	cache  [2 << 20]byte // a larger chunk is streamed
}

var smallWorkspaces = sync.Pool{New: func() any { return new(smallWorkspace) }}
