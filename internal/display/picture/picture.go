// Package picture draws sketches of tensors as PNG images.
package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"outcore/chunk"
	"outcore/internal/display/picture/sketch"
	"outcore/internal/exec/strided"
)

var ink = color.RGBA{0, 114, 178, 255}

// Draw returns a picture of a tensor of some shape, given its sketch.
func Draw(title, kind string, shape chunk.Shape, values []float64) ([]byte, error) {
	canvas := vgimg.NewWith(vgimg.UseWH(9*vg.Inch, 6*vg.Inch), vgimg.UseDPI(100))
	area, p := draw.Crop(draw.New(canvas), 8, -16, 8, -8), plot.New()
	p.Title.Text, p.Title.Padding, p.X.Tick.Marker, p.Y.Tick.Marker = title, 8, briefTicks{}, briefTicks{}
	for i, v := range values { // the axes cannot span more than float64 holds
		values[i] = max(min(v, 1e300), -1e300)
	}
	shape = slices.DeleteFunc(slices.Clone(shape), func(n int64) bool { return n == 1 })
	switch {
	case kind == sketch.Histogram:
		addHistogram(p, values[0], values[1], values[2:])
	case len(shape) == 2:
		const barWidth = 1.1 * vg.Inch
		bar := addHeatMap(p, shape, values)
		area = draw.Crop(area, 0, -barWidth, 0, 0)
		side := p.DataCanvas(area)
		side.Min.X, side.Max.X = area.Max.X+12, area.Max.X+barWidth
		bar.Draw(side)
	default:
		addRange(p, shape.Size(), values[:len(values)/2], values[len(values)/2:])
	}
	p.Draw(area)
	var png bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(&png)
	return png.Bytes(), err
}

// briefTicks are the usual ticks, with labels of few digits.
type briefTicks struct{}

func (briefTicks) Ticks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if tick.Label != "" {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(tick.Value, 'g', 12, 64), 64)
			ticks[i].Label = fmt.Sprint(rounded)
		}
	}
	return ticks
}

func addHistogram(p *plot.Plot, low, high float64, counts []float64) {
	bars := &plotter.Histogram{Width: (high - low) / float64(len(counts)), FillColor: ink}
	bars.Color = ink
	for i, count := range counts {
		bars.Bins = append(bars.Bins, plotter.HistogramBin{Min: low + float64(i)*bars.Width, Max: low + float64(i+1)*bars.Width, Weight: count})
	}
	p.X.Label.Text, p.Y.Label.Text = "value", "elements"
	p.Add(bars)
}

// addRange draws a band from the least to the greatest value of each stretch, with gaps where there is none.
func addRange(p *plot.Plot, length int64, least, greatest []float64) {
	step := sketch.Step(length)
	if p.X.Label.Text, p.Y.Label.Text = "index", "value"; step > 1 {
		p.Y.Label.Text = fmt.Sprintf("least to greatest of each %d elements", step)
	}
	for from := 0; from < len(least); from++ {
		var lower, upper plotter.XYs
		for ; from < len(least) && !math.IsNaN(least[from]); from++ {
			x := float64(int64(from)*step) + float64(step-1)/2
			lower, upper = append(lower, plotter.XY{X: x, Y: least[from]}), append(upper, plotter.XY{X: x, Y: greatest[from]})
		}
		if slices.Reverse(upper); len(lower) > 0 {
			p.Add(&plotter.Polygon{XYs: []plotter.XYs{slices.Concat(lower, upper)}, Color: ink, LineStyle: draw.LineStyle{Color: ink, Width: 1}})
		}
		if len(lower) == 1 {
			p.Add(&plotter.Scatter{XYs: lower, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: 2, Shape: draw.CircleGlyph{}}})
		}
	}
	p.X.Min, p.X.Max = 0, float64(max(length-1, 1))
}

// addHeatMap draws row 0 at the top, and returns the colour bar. A block with no finite value is grey.
func addHeatMap(p *plot.Plot, shape chunk.Shape, values []float64) *plot.Plot {
	colours, _ := moreland.NewLuminance([]color.Color{ // brightness rises evenly
		color.RGBA{68, 1, 84, 255}, color.RGBA{59, 82, 139, 255}, color.RGBA{33, 145, 140, 255}, color.RGBA{94, 201, 98, 255}, color.RGBA{240, 225, 60, 255},
	})
	colours.SetMin(0)
	colours.SetMax(1)
	finite := append(slices.DeleteFunc(slices.Clone(values), math.IsNaN), 0)
	finite = finite[:max(len(finite)-1, 1)]
	low, high := slices.Min(finite), slices.Max(finite)
	if low == high {
		low, high = low-max(0.5, math.Abs(low)/2), high+max(0.5, math.Abs(high)/2)
	}
	steps := chunk.Shape{sketch.Step(shape[0]), sketch.Step(shape[1])}
	columns := int(strided.CeilDiv(shape[1], steps[1]))
	p.Add(paint(colours, values, columns, low, high, -0.5, float64(int64(columns)*steps[1])-0.5, -0.5, float64(int64(len(values)/columns)*steps[0])-0.5))
	p.X.Label.Text, p.Y.Label.Text, p.Y.Scale = "column", "row", plot.InvertedScale{Normalizer: plot.LinearScale{}}

	bar, scale := plot.New(), make([]float64, 256)
	for i := range scale {
		scale[i] = high - (high-low)*float64(i)/255
	}
	bar.Add(paint(colours, scale, 1, low, high, 0, 1, low, high))
	if bar.Y.Tick.Marker, bar.Y.Label.Text = (briefTicks{}), "value"; steps.Size() > 1 {
		bar.Y.Label.Text = fmt.Sprintf("mean of each %d x %d block", steps[0], steps[1])
	}
	bar.HideX()
	return bar
}

// cells is a grid of values in colour, with its first row at the top of its area.
type cells struct {
	palette        []color.Color
	shares         func(row, column int) float64
	rows, columns  int
	x0, x1, y0, y1 float64
}

func paint(colours palette.ColorMap, values []float64, columns int, low, high, x0, x1, y0, y1 float64) cells {
	shades := make([]color.Color, 256)
	for i := range shades {
		shades[i], _ = colours.At(float64(i) / 255)
	}
	return cells{shades, func(row, column int) float64 { return (values[row*columns+column] - low) / (high - low) }, len(values) / columns, columns, x0, x1, y0, y1}
}

func (c cells) DataRange() (x0, x1, y0, y1 float64) { return c.x0, c.x1, c.y0, c.y1 }

// Plot gives each pixel the colour of its cell, so that few cells stay sharp.
func (c cells) Plot(area draw.Canvas, _ *plot.Plot) {
	width, height := int(area.Size().X.Dots(100)), int(area.Size().Y.Dots(100))
	pixels := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			if share := c.shares(y*c.rows/height, x*c.columns/width); math.IsNaN(share) {
				pixels.Set(x, y, color.Gray{Y: 200})
			} else {
				pixels.Set(x, y, c.palette[int(max(min(share, 1), 0)*255)])
			}
		}
	}
	area.DrawImage(area.Rectangle, pixels)
}
