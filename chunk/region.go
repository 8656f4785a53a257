package chunk

import "slices"

// Span is the Count indices Start, Start+Step, ... along one axis. Step is positive.
type Span struct{ Start, Step, Count int64 }

// Range returns the span of count consecutive indices.
func Range(start, count int64) Span { return Span{start, 1, count} }

// At returns the span's ith index.
func (s Span) At(i int64) int64 { return s.Start + i*s.Step }

// Last returns the span's greatest index.
func (s Span) Last() int64 { return s.At(s.Count - 1) }

// Sub returns count of the span's indices, from its ith on.
func (s Span) Sub(i, count int64) Span { return Span{s.At(i), s.Step, count} }

// Below returns how many of the span's indices are less than limit.
func (s Span) Below(limit int64) int64 {
	if limit <= s.Start {
		return 0
	}
	return min((limit-s.Start-1)/s.Step+1, s.Count)
}

// Region is a span for each axis: a box, with strides.
type Region []Span

// Whole returns the region that covers a shape.
func Whole(s Shape) Region {
	r := make(Region, len(s))
	for axis, n := range s {
		r[axis] = Range(0, n)
	}
	return r
}

// Shape returns the number of indices along each axis.
func (r Region) Shape() Shape {
	s := make(Shape, len(r))
	for axis, span := range r {
		s[axis] = span.Count
	}
	return s
}

// With returns a copy in which one axis has another span.
func (r Region) With(axis int, s Span) Region {
	r = slices.Clone(r)
	r[axis] = s
	return r
}

// Sub returns the part of r that inner selects, where inner counts r's own elements from zero.
func (r Region) Sub(inner Region) Region {
	sub := make(Region, len(r))
	for axis, s := range inner {
		sub[axis] = Span{r[axis].At(s.Start), r[axis].Step * s.Step, s.Count}
	}
	return sub
}
