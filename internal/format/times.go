package format

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format/cftime"
)

// Files that follow one another in time often each count it from their own first moment. Joined, they all count as the
// first one does, or in shorter steps from its date where its own would round them.

// notATime is how xarray writes a missing time as an integer.
const notATime = math.MinInt64

// Text returns an attribute that is a string, or else "".
func (d Description) Text(name string) (text string) {
	_ = json.Unmarshal(d.Attributes[name], &text) // any other value says nothing here
	return text
}

func sameUnits(a, b Description) bool {
	return a.Text("units") == b.Text("units") && a.Text("calendar") == b.Text("calendar")
}

// inCommonUnits returns some sources with one type and one unit, if they hold times. Errors call them by some names.
func inCommonUnits(ctx context.Context, names []string, parts []Source) ([]Source, error) {
	first := Describe(parts[0])
	differs := func(part Source) bool {
		return !sameUnits(Describe(part), first) || part.Layout().DType != parts[0].Layout().DType
	}
	if first.Text("units") == "" || !slices.ContainsFunc(parts, differs) {
		return parts, nil
	}
	times := make([]*retimed, len(parts))
	for i, part := range parts {
		d := Describe(part)
		units, err := cftime.Parse(d.Text("units"), d.Text("calendar"))
		if i == 0 && err != nil && !cftime.HasDate(d.Text("units")) {
			return parts, nil
		} else if times[i] = (&retimed{Source: part, from: units}); err == nil {
			err = times[i].countIn(times[0].from)
		}
		if err != nil {
			return nil, fmt.Errorf("the times of %s cannot be put in the units of %s: %w", names[i], names[0], err)
		}
	}
	units, dtype, err := chooseUnits(ctx, times)
	converted := make([]Source, len(parts))
	for i := 0; i < len(times) && err == nil; i++ {
		t := times[i]
		t.dtype, t.description, converted[i] = dtype, Describe(t.Source).Decoded(), t
		t.description.Attributes["units"] = AttributeOf(units.String())
		if delete(t.description.Attributes, "calendar"); first.Attributes["calendar"] != nil {
			t.description.Attributes["calendar"] = first.Attributes["calendar"]
		}
		err = t.countIn(units)
	}
	return converted, err
}

// chooseUnits returns the longest steps, from the first part's on, in which no time is rounded, and a type for them.
func chooseUnits(ctx context.Context, times []*retimed) (cftime.Units, chunk.DType, error) {
	first := times[0]
	for _, units := range append([]cftime.Units{first.from}, first.from.Finer()...) {
		whole, exact := true, true
		for i := 0; i < len(times) && (whole || exact); i++ {
			err := times[i].countIn(units)
			if err == nil {
				err = times[i].sample(ctx, func(n *big.Rat) {
					_, isFloat := n.Float64()
					whole, exact = whole && n.IsInt() && n.Num().IsInt64(), exact && isFloat
				})
			}
			if err != nil {
				return units, 0, err
			}
		}
		if whole && !slices.ContainsFunc(times, (*retimed).hasFloats) {
			return units, chunk.Int64, nil
		} else if exact && (whole || units.String() == first.from.String()) {
			return units, chunk.Float64, nil
		}
	}
	return first.from, chunk.Float64, nil
}

// retimed is a source of times, in other units. Its type is int64 or float64.
type retimed struct {
	Source
	from        cftime.Units
	conversion  cftime.Conversion
	dtype       chunk.DType
	description Description
}

func (t *retimed) countIn(units cftime.Units) (err error) {
	t.conversion, err = t.from.To(units)
	return err
}

// decodedType returns that of the source's values.
func (t *retimed) decodedType() chunk.DType {
	if e := t.Source.Layout().Encoding; e != nil {
		return e.Decoded
	}
	return t.Source.Layout().DType
}

func (t *retimed) hasFloats() bool { return t.decodedType().Kind() == chunk.Float }

// timesAtOnce is the most times that are converted together.
const timesAtOnce = 1 << 16

// sample calls do with each time, converted. If there are too many to look at, 0 and 1 stand for every whole number.
func (t *retimed) sample(ctx context.Context, do func(*big.Rat)) error {
	shape := t.Source.Layout().Shape
	if shape.Size() > timesAtOnce {
		do(t.conversion.Apply(big.NewRat(0, 1)))
		do(t.conversion.Apply(big.NewRat(1, 1)))
		return nil
	}
	return outsideTask(func(w *Workspace) error {
		return t.convert(ctx, chunk.Whole(shape), w, func(_ int, n *big.Rat) { do(n) })
	})
}

// convert calls do with each time in a region that is not missing, converted.
func (t *retimed) convert(ctx context.Context, r chunk.Region, w *Workspace, do func(i int, n *big.Rat)) error {
	values, wide, n := make([]int64, r.Shape().Size()), chunk.Int64, new(big.Rat)
	if len(values) == 0 {
		return nil
	} else if t.hasFloats() {
		wide = chunk.Float64
	}
	if err := readDecoded(ctx, t.Source, wide, r, strided.Dense(strided.BytesOf(values), 8, r.Shape()), w); err != nil {
		return err
	}
	for i, bits := range values {
		if wide == chunk.Int64 && bits != notATime {
			do(i, t.conversion.Apply(n.SetInt64(bits)))
		} else if wide == chunk.Float64 && n.SetFloat64(math.Float64frombits(uint64(bits))) != nil {
			do(i, t.conversion.Apply(n))
		}
	}
	return nil
}

func (t *retimed) Layout() exec.Layout {
	l := t.Source.Layout()
	l.DType, l.Encoding = t.dtype, nil
	return l
}

func (t *retimed) Description() Description { return t.description }

func (t *retimed) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	missing := int64(notATime)
	if t.dtype == chunk.Float64 {
		missing = int64(math.Float64bits(math.NaN()))
	}
	for box := range strided.Cells(r.Shape(), strided.Fit(r.Shape(), nil, timesAtOnce)) {
		values, fits := slices.Repeat([]int64{missing}, int(box.Shape().Size())), true
		err := t.convert(ctx, r.Sub(box), w, func(i int, n *big.Rat) {
			if t.dtype == chunk.Float64 {
				nearest, _ := n.Float64()
				values[i] = int64(math.Float64bits(nearest))
			} else {
				values[i], fits = n.Num().Int64(), fits && n.Num().IsInt64()
			}
		})
		if err != nil {
			return err
		} else if !fits {
			return fmt.Errorf("one of its times does not fit int64 in %s", t.description.Text("units"))
		}
		strided.Copy(dst.Box(box), strided.Dense(strided.BytesOf(values), 8, box.Shape()))
	}
	return nil
}

// boundsOfTimes is a source that has no units, as it holds the bounds of one that has.
type boundsOfTimes struct {
	Source
	description Description
}

func (b boundsOfTimes) Description() Description { return b.description }

// withUnitsOf gives bounds the units and the calendar of their coordinate, if that is a time and they have none.
func withUnitsOf(bounds Source, coordinate Description) Source {
	d := Describe(bounds)
	if d.Attributes["units"] != nil || !cftime.HasDate(coordinate.Text("units")) {
		return bounds
	}
	own := d.Attributes
	d.Attributes = Attributes{"units": coordinate.Attributes["units"]}
	if calendar := coordinate.Attributes["calendar"]; calendar != nil {
		d.Attributes["calendar"] = calendar
	}
	maps.Copy(d.Attributes, own)
	return boundsOfTimes{bounds, d}
}
