package format

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// joined is several files' tensors, one after another along an axis.
type joined struct {
	layout exec.Layout
	paths  []string
	parts  []Source
	starts []int64
	axis   int

	description Description
	decoding    bool // each file is decoded, or widened, as it is read
}

// Join opens the address's key in each of some files, and returns their tensors as one.
func Join(ctx context.Context, a Address, paths []string, open func(context.Context, Address) (Source, error)) (Source, error) {
	var parts []Source
	for i, path := range paths {
		part, err := open(ctx, a.member(path, i))
		if err != nil {
			return nil, errors.Join(err, closeAll(parts))
		}
		parts = append(parts, part)
	}
	j, err := joinAlong(ctx, paths, parts, 0, a.Decode)
	if err != nil {
		return nil, errors.Join(err, closeAll(parts))
	}
	return j, nil
}

// joinAlong puts open sources one after another, with any times in the units of the first. It closes none.
func joinAlong(ctx context.Context, paths []string, parts []Source, axis int, decode bool) (Source, error) {
	parts, err := inCommonUnits(ctx, paths, parts)
	if err != nil {
		return nil, err
	}
	j := &joined{paths: paths, parts: stackSlices(widenDecoded(parts)), starts: []int64{0}, axis: axis}
	model := max(slices.IndexFunc(j.parts, func(part Source) bool { return !isEmptyTable(part) }), 0)
	l := j.parts[model].Layout()
	if len(l.Shape) <= axis {
		return nil, fmt.Errorf("%s has no axis to join along", paths[model])
	}
	j.layout = exec.Layout{DType: l.DType, Shape: l.Shape.With(axis, 0), Order: l.Order, Cell: strided.Ones(len(l.Shape))}
	for i := range j.parts {
		if err := j.add(i, model); err != nil {
			return nil, err
		}
		j.starts = append(j.starts, j.layout.Shape[axis])
	}
	if j.describe(); decode {
		j.decode()
	}
	return j, nil
}

// isEmptyTable reports whether a source is a column without rows, whose lists therefore have no length.
func isEmptyTable(part Source) bool {
	_, isColumn := part.(Nullable)
	return isColumn && part.Layout().Shape[0] == 0
}

// ownDType returns the dtype that a source has, or would have without nulls.
func ownDType(part Source) chunk.DType {
	if column, ok := part.(Nullable); ok {
		return column.WithoutNulls()
	}
	return part.Layout().DType
}

// describe finds what the files agree on. If they are packed unevenly, the encoding only names the attributes.
func (j *joined) describe() {
	first := j.parts[0].Layout().Encoding
	j.description, j.layout.Encoding = Describe(j.parts[0]), first
	var attributes []string
	var unevenly bool
	for _, part := range j.parts {
		e := part.Layout().Encoding
		j.description, unevenly = j.description.Common(Describe(part)), unevenly || !SameEncoding(first, e)
		if e != nil {
			attributes = append(attributes, e.Attributes...)
		}
	}
	if unevenly {
		attributes = slices.DeleteFunc(slices.Clone(packing), func(name string) bool { return !slices.Contains(attributes, name) })
		j.layout.Encoding = &exec.Encoding{Attributes: attributes}
		j.description = j.description.Decoded()
	}
}

// decode has the elements decoded, to a type that holds those of every file.
func (j *joined) decode() {
	for i, part := range j.parts {
		decoded := part.Layout().DType
		if e := part.Layout().Encoding; e != nil {
			decoded = e.Decoded
		}
		if i == 0 {
			j.layout.DType = decoded
		}
		j.layout.DType = HoldingBoth(j.layout.DType, decoded)
	}
	j.decoding, j.layout.Encoding, j.description = true, nil, j.description.Decoded()
}

func (j *joined) Description() Description { return j.description }

// add appends a part, which has to be like the one that is the model.
func (j *joined) add(i, model int) error {
	if isEmptyTable(j.parts[i]) {
		return nil
	}
	l, like := j.parts[i].Layout(), j.parts[model].Layout()
	if ownDType(j.parts[i]) != ownDType(j.parts[model]) || len(l.Shape) != len(like.Shape) || !slices.Equal(l.Shape.With(j.axis, 0), like.Shape.With(j.axis, 0)) {
		return fmt.Errorf("%s is %v %v, which does not go after the %v %v of %s", j.paths[i], l.DType, l.Shape, like.DType, like.Shape, j.paths[model])
	} else if l.DType != like.DType { // one of the two has nulls
		j.layout.DType, j.decoding = chunk.Float64, true
	}
	if l.Cell == nil {
		l.Cell = l.Shape
	}
	j.layout.Shape[j.axis] += l.Shape[j.axis]
	j.layout.Cell, j.layout.Packed = strided.Cover(j.layout.Cell, l.Cell), j.layout.Packed || l.Packed
	return j.layout.Shape.Check(j.layout.DType)
}

func (j *joined) Layout() exec.Layout { return j.layout }

func (j *joined) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	for i, c := range strided.Crossings(j.starts, r[j.axis]) {
		var err error
		if part, rows := r.With(j.axis, c.Span), dst.Range(j.axis, c.At, c.Span.Count); j.decoding {
			err = readDecoded(ctx, j.parts[i], j.layout.DType, part, rows, w)
		} else {
			err = j.parts[i].Read(ctx, part, rows, w)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", j.paths[i], err)
		}
	}
	return nil
}

// eachPart calls do with the parts that hold some of a region and can be read ahead.
func (j *joined) eachPart(r chunk.Region, do func(Prefetcher, chunk.Region)) {
	for i, c := range strided.Crossings(j.starts, r[j.axis]) {
		if part, ok := j.parts[i].(Prefetcher); ok {
			do(part, r.With(j.axis, c.Span))
		}
	}
}

func (j *joined) Warm(ctx context.Context, r chunk.Region) {
	j.eachPart(r, func(part Prefetcher, r chunk.Region) { part.Warm(ctx, r) })
}

func (j *joined) Expect(r chunk.Region, w *Workspace) {
	j.eachPart(r, func(part Prefetcher, r chunk.Region) { part.Expect(r, w) })
}

func (j *joined) Stamp() (string, error) { return stampOfAll(j.parts) }

func (j *joined) Close() error { return closeAll(j.parts) }

func stampOfAll[T interface{ Stamp() (string, error) }](parts []T) (string, error) {
	hash := fnv.New64a()
	for _, part := range parts {
		stamp, err := part.Stamp()
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, stamp)
	}
	return fmt.Sprint(hash.Sum64()), nil
}

func closeAll[T io.Closer](parts []T) (err error) {
	for _, part := range parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
