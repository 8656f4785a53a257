package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"image/color"
	"os"
	"runtime"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

var columns = slices.Concat([]string{"file", "store", "floor"}, peers)

const heading = `| job | file to file | store to store | floor | NumPy | Dask | DuckDB | GB read | GB written |
|---|---|---|---|---|---|---|---|---|
`

// table writes rows in Markdown, as seconds and peak MiB.
func table(rows []row) (text string) {
	for _, r := range rows {
		text += "| " + r.Job
		for _, who := range columns {
			text += " |"
			if m := r.Measures[who]; m != nil && m.Peak > 0 {
				text += fmt.Sprintf(" %.2f (%d)", m.Seconds, m.Peak>>20)
			} else if m != nil {
				text += fmt.Sprintf(" %.2f", m.Seconds)
			}
		}
		text += fmt.Sprintf(" | %.2f | %.2f |\n", float64(r.Measures["file"].Read)/1e9, float64(r.Measures["file"].Written)/1e9)
	}
	return text
}

func (s *settings) report(rows []row) (err error) {
	title := fmt.Sprintf("%.0e elements, %s, %d cores, median of %d", s.size, s.memory, runtime.NumCPU(), s.runs)
	fmt.Printf("%s: seconds (peak MiB)\n\n%s%s", title, heading, table(rows))
	if s.json != "" {
		document, failed := json.MarshalIndent(map[string]any{
			"size": s.size, "memory": s.budget, "device": s.device, "workers": s.workers, "cold": s.cold, "cores": runtime.NumCPU(), "jobs": rows,
		}, "", "  ")
		err = errors.Join(failed, os.WriteFile(s.json, document, 0o666))
	}
	if s.chart != "" {
		err = errors.Join(err, chart(s.chart, title, rows))
	}
	return err
}

// chart draws outcore beside the floor and the two array libraries, for the jobs that a peer ran if there are any.
func chart(path, title string, rows []row) error {
	if compared := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Measures["numpy"] == nil && r.Measures["dask"] == nil }); len(compared) > 0 {
		rows = compared
	}
	p := plot.New()
	p.Title.Text, p.Y.Label.Text, p.Legend.Top, p.Legend.Left = title, "seconds (less is better)", true, true
	var names []string
	for i, series := range []struct {
		who, label string
		color      color.RGBA
	}{
		{"file", "outcore", color.RGBA{0, 114, 178, 255}}, {"floor", "read, write and sync", color.RGBA{170, 170, 170, 255}},
		{"numpy", "NumPy, all in memory", color.RGBA{230, 159, 0, 255}}, {"dask", "Dask", color.RGBA{0, 158, 115, 255}},
	} {
		seconds := make(plotter.Values, len(rows))
		names = nil
		for j, r := range rows {
			if names = append(names, r.Job); r.Measures[series.who] != nil {
				seconds[j] = r.Measures[series.who].Seconds
			}
		}
		bars, err := plotter.NewBarChart(seconds, 11)
		if err != nil {
			return err
		}
		bars.Color, bars.LineStyle.Width, bars.Offset = series.color, 0, 11*(vg.Length(i)-1.5)
		p.Add(bars)
		p.Legend.Add(series.label, bars)
	}
	p.NominalX(names...)
	p.X.Min, p.X.Max = -0.5, float64(len(rows))-0.5
	return p.Save(10*vg.Inch, 4*vg.Inch, path)
}
