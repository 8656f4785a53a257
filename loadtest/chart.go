package main

import (
	"encoding/json"
	"fmt"
	"image/color"
	"math"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// chartFiles draws what --json wrote of one or more runs.
func chartFiles(path string, files []string) error {
	all := make([]results, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(text, &all[i])
		}
		if err != nil {
			return fmt.Errorf("reading the results in %s: %w", file, err)
		}
	}
	return chart(path, all...)
}

// bar is a job's time as a ratio to another's.
type bar struct {
	job   string
	ratio float64
	other column
}

// barsOf compares each job with its fastest peer. If no peer ran at all, it compares them with the floor.
func barsOf(all []results) (bars []bar) {
	var rows []row
	for _, r := range all {
		rows = append(rows, r.Jobs...)
	}
	_, anyPeer := compare(rows, bestPeer)
	for _, r := range rows {
		other := "floor"
		if anyPeer {
			other = r.fastestPeer()
		}
		if ratio, ok := r.ratio(other); ok {
			bars = append(bars, bar{r.Job, ratio, columns[slices.IndexFunc(columns, func(c column) bool { return c.who == other })]})
		}
	}
	return bars
}

var colours = map[string]color.RGBA{
	"numpy": {0, 114, 178, 255}, "dask": {0, 158, 115, 255}, "duckdb": {230, 159, 0, 255}, "floor": {120, 120, 120, 255},
}

// chart draws a bar for each job, on a logarithmic scale from the line where outcore and the other take the same time.
func chart(path string, all ...results) error {
	bars := barsOf(all)
	if len(bars) == 0 {
		return fmt.Errorf("cannot draw %s: no job has a peer's time to compare with; give --python", path)
	}
	p := plot.New()
	p.Title.Text = fmt.Sprintf("outcore within %d MiB on %d cores, beside the fastest peer for each job", all[0].Memory>>20, all[0].Cores)
	p.Y.Label.Text, p.Legend.Top = "outcore's time over the other's (lower is better)", true
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{225}
	p.Add(grid)
	const width = 11 * vg.Inch
	var names []string
	legend, low, high := map[string]bool{}, -1.0, 1.0
	for i, b := range bars {
		height := math.Log2(b.ratio)
		drawn, err := plotter.NewBarChart(plotter.Values{height}, min(0.65*width/vg.Length(len(bars)), 30))
		if err != nil {
			return err
		}
		drawn.XMin, drawn.Color, drawn.LineStyle.Width = float64(i), colours[b.other.who], 0
		if p.Add(drawn); !legend[b.other.who] {
			legend[b.other.who] = true
			p.Legend.Add("against "+b.other.title, drawn)
		}
		names, low, high = append(names, b.job), min(low, math.Floor(height)), max(high, math.Ceil(height))
	}
	p.Add(plotter.NewFunction(func(float64) float64 { return 0 }))
	p.NominalX(names...)
	p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/3, draw.XRight, draw.YCenter
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max, p.Y.Tick.Marker = -0.7, float64(len(bars))-0.3, low, high, powersOfTwo(low, high)
	return p.Save(width, 5*vg.Inch, path)
}

func powersOfTwo(low, high float64) (ticks plot.ConstantTicks) {
	for power := low; power <= high; power++ {
		label := fmt.Sprint(math.Exp2(power))
		if power < 0 {
			label = fmt.Sprint("1/", math.Exp2(-power))
		}
		ticks = append(ticks, plot.Tick{Value: power, Label: label})
	}
	return ticks
}
