package neighbourhood

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Zooming says how an image is resampled. Package expr describes the fields.
type Zooming struct {
	Shape                 chunk.Shape
	Linear, Grid, Reflect bool
	Outside               *float64
}

type zoom struct {
	Zooming
	lengths chunk.Shape // of the image, without its padding
}

// Zoom resamples an image of float64, which is given with one more element at each end of each axis.
func Zoom(b *exec.Builder, padded *exec.Node, z Zooming) *exec.Node {
	x, op := b.SpillIfHeavy(padded), zoom{z, make(chunk.Shape, padded.Rank())}
	grain := make(chunk.Shape, x.Rank())
	for axis, n := range x.Shape {
		op.lengths[axis] = n - 2
		grain[axis] = int64(min(math.Ceil(float64(x.Grain[axis])*float64(z.Shape[axis])/float64(n-2)), float64(z.Shape[axis])))
	}
	grain = strided.Fit(z.Shape, grain, min(grain.Size(), 4*x.Grain.Size()))
	return b.Add(exec.Node{Name: "zoom", DType: chunk.Float64, Shape: z.Shape, Grain: grain, Inputs: []*exec.Node{x}, Heavy: true, Op: op})
}

// SharesWorkspace implements exec.Streamer.
func (zoom) SharesWorkspace() bool { return true }

// scale returns how far apart, in the image, neighbouring results lie along an axis.
func (z zoom) scale(axis int) float64 {
	from, to := z.lengths[axis], z.Shape[axis]
	if z.Grid {
		return float64(from) / float64(to)
	} else if to == 1 {
		return 1
	}
	return float64(from-1) / float64(to-1)
}

// point is where a result lies along one axis.
type point struct {
	index   int64 // in the padded image: of the nearest element, or of the first of the two around it
	weights [2]float64
	outside bool
}

const pointBytes = 32

func (z zoom) point(axis int, i int64) point {
	at, last := float64(i)*z.scale(axis), float64(z.lengths[axis]-1)
	if z.Grid {
		at = float64((float64(i)+0.5)*z.scale(axis)) - 0.5
	}
	p := point{outside: z.Outside != nil && (at < 0 || at > last)}
	if z.Reflect && z.Linear && at < 0 {
		at = -at - 1
	}
	if !z.Linear {
		at += 0.5
	}
	below := min(math.Floor(at), last)
	p.index, p.weights[0] = int64(below)+1, 1-(at-below)
	p.weights[1] = 1 - p.weights[0]
	return p
}

// source returns the box of the padded image that a region of results is computed from.
func (z zoom) source(r chunk.Region) chunk.Region {
	box := make(chunk.Region, len(r))
	for axis, s := range r {
		first, last := z.point(axis, s.Start).index, z.point(axis, s.Last()).index
		if z.Linear {
			last++
		}
		box[axis] = chunk.Range(first, last-first+1)
	}
	return box
}

func (z zoom) Needs(n *exec.Node, r chunk.Region, need exec.Need) { need(n.Inputs[0], z.source(r)) }

// zoomBytes is the most that is resampled at a time.
const zoomBytes = 4 << 20

// Read halves a region until it fits, with the elements that it comes from.
func (z zoom) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	shape, source := r.Shape(), z.source(r)
	bytes := 8*(float64(shape.Size())+float64(source.Shape().Size())) + pointBytes*float64(r[len(r)-1].Count)
	if shape.Size() == 1 || bytes <= float64(min(t.Work.Free()-buffers*exec.Align, zoomBytes)) {
		return z.resample(t, n.Inputs[0], r, dst)
	}
	cut, most := 0, 0.0
	for axis, s := range source {
		if grains := float64(max(s.Count, shape[axis])) / float64(n.Inputs[0].Grain[axis]); shape[axis] > 1 && grains > most {
			cut, most = axis, grains
		}
	}
	for half := range strided.Cells(shape, shape.With(cut, strided.CeilDiv(shape[cut], 2))) {
		if err := z.Read(t, n, r.Sub(half), dst.Box(half)); err != nil {
			return err
		}
	}
	return nil
}

func (z zoom) resample(t *exec.Task, x *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	source, last := z.source(r), len(r)-1
	read, err := t.ReadDense(x, source, t.Work.Take(source.Shape().Size()*8))
	if err != nil {
		return err
	}
	image, strides := strided.As[float64](read.Data), flatStrides(source.Shape())
	columns := strided.As[point](t.Work.Take(r[last].Count * pointBytes))
	for i := range columns {
		columns[i] = z.point(last, r[last].At(int64(i)))
		columns[i].index -= source[last].Start
	}
	return exec.Produce(&t.Work, dst, func(elements []byte) error {
		results, rows := strided.As[float64](elements), make([]point, last)
		for line := range r[:last].Shape().Size() {
			start, outside := int64(0), false
			for axis, rest := last-1, line; axis >= 0; axis, rest = axis-1, rest/r[axis].Count {
				rows[axis] = z.point(axis, r[axis].At(rest%r[axis].Count))
				start, outside = start+(rows[axis].index-source[axis].Start)*strides[axis], outside || rows[axis].outside
			}
			row := results[line*r[last].Count:][:r[last].Count]
			if z.Linear {
				interpolate(row, image[start:], strides, rows, columns)
			}
			for i := range columns {
				if column := &columns[i]; outside || column.outside {
					row[i] = *z.Outside
				} else if !z.Linear {
					row[i] = image[start+column.index]
				}
			}
		}
		return nil
	})
}

// interpolate fills a row of results, which lie at the given points along the other axes and along their own. It
// multiplies and adds in SciPy's order, on which a result that is rounded to an integer may depend.
func interpolate(row, image []float64, strides []int64, rows, columns []point) {
	clear(row)
	room := [chunk.MaxRank]float64{1, 1}
	for corner := range 1 << len(rows) {
		line, weights := image, room[:max(len(rows), 2)]
		for axis, p := range rows {
			side := corner >> (len(rows) - 1 - axis) & 1
			line, weights[axis] = line[int64(side)*strides[axis]:], p.weights[side]
		}
		addCorner(row, line, weights, columns)
	}
}

// addCorner adds to each result the two elements of a line around it, times two weights or more and then their own.
func addCorner(row, line, weights []float64, columns []point) {
	first, second, rest := weights[0], weights[1], weights[2:]
	for i := range row {
		column := &columns[i]
		a, b := line[column.index]*first*second, line[column.index+1]*first*second
		for _, weight := range rest {
			a, b = a*weight, b*weight
		}
		row[i] = row[i] + float64(a*column.weights[0]) + float64(b*column.weights[1])
	}
}
