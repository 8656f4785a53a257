package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
)

// measure is the median time and the highest peak of some runs.
type measure struct {
	Seconds float64   `json:"seconds"`
	All     []float64 `json:"all_seconds"`
	Peak    int64     `json:"peak_bytes,omitempty"`
	Read    int64     `json:"bytes_read,omitempty"`
	Written int64     `json:"bytes_written,omitempty"`
	Moved   int64     `json:"bytes_moved,omitempty"`
}

func (m *measure) String() string {
	if m == nil {
		return ""
	} else if m.Peak == 0 {
		return fmt.Sprintf("%.2f", m.Seconds)
	}
	return fmt.Sprintf("%.2f (%d)", m.Seconds, m.Peak>>20)
}

// row is one job's measures, by who ran it.
type row struct {
	Job      string              `json:"job"`
	Group    string              `json:"group,omitempty"`
	Program  string              `json:"program"`
	Measures map[string]*measure `json:"measures"`
}

// column is one who may run a job.
type column struct{ who, title string }

var columns = []column{
	{"file", "file to file"}, {"baseline-file", "baseline, file to file"}, {"store", "store to store"}, {"baseline-store", "baseline, store to store"},
	{"floor", "floor"}, {"numpy", "NumPy"}, {"dask", "Dask"}, {"duckdb", "DuckDB"},
}

func (r row) add(who string, run ran) {
	if r.Measures[who] == nil {
		r.Measures[who] = &measure{}
	}
	m := r.Measures[who]
	m.All, m.Peak = append(m.All, run.Seconds), max(m.Peak, run.Peak)
	sorted := slices.Sorted(slices.Values(m.All))
	m.Seconds = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
	m.Read, m.Written, m.Moved = run.Summary.Read, run.Summary.Written, run.Summary.Moved
}

// bestPeer stands for whichever peer was fastest at a job.
const bestPeer = "best peer"

// fastestPeer returns the peer that was fastest, or "" if none ran.
func (r row) fastestPeer() (fastest string) {
	for _, peer := range peers {
		if m := r.Measures[peer]; m != nil && (fastest == "" || m.Seconds < r.Measures[fastest].Seconds) {
			fastest = peer
		}
	}
	return fastest
}

// ratio returns outcore's time from file to file over another's, if that one ran.
func (r row) ratio(other string) (float64, bool) {
	if other == bestPeer {
		other = r.fastestPeer()
	}
	if r.Measures[other] == nil || r.Measures["file"] == nil {
		return 0, false
	}
	return r.Measures["file"].Seconds / r.Measures[other].Seconds, true
}

func (r row) progress() string {
	text := r.Job + ":"
	for _, c := range columns {
		if m := r.Measures[c.who]; m != nil {
			text += fmt.Sprintf(" %s %v;", c.who, m)
		}
	}
	return strings.TrimSuffix(text, ";")
}

// comparison sums up the ratios of some jobs.
type comparison struct {
	jobs        int
	mean, worst float64
	worstJob    string
}

func compare(rows []row, other string) (c comparison, ok bool) {
	var logs float64
	for _, r := range rows {
		if ratio, ok := r.ratio(other); ok {
			if c.jobs, logs = c.jobs+1, logs+math.Log(ratio); ratio > c.worst {
				c.worst, c.worstJob = ratio, r.Job
			}
		}
	}
	c.mean = math.Exp(logs / float64(c.jobs))
	return c, c.jobs > 0
}

// table writes rows in Markdown, as seconds and peak MiB, with a column for each who ran any.
func table(rows []row) string {
	shown := slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return !slices.ContainsFunc(rows, func(r row) bool { return r.Measures[c.who] != nil })
	})
	line := func(cells []string) string {
		return strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |\n", "  ", " ")
	}
	titles := []string{"job"}
	for _, c := range shown {
		titles = append(titles, c.title)
	}
	titles = append(titles, "over the best peer", "GB read", "GB written")
	text := line(titles) + strings.Repeat("|---", len(titles)) + "|\n"
	for _, r := range rows {
		cells, over := []string{r.Job}, ""
		for _, c := range shown {
			cells = append(cells, r.Measures[c.who].String())
		}
		if ratio, ok := r.ratio(bestPeer); ok {
			over = fmt.Sprintf("%.2f", ratio)
		}
		file := r.Measures["file"]
		text += line(append(cells, over, fmt.Sprintf("%.2f", float64(file.Read)/1e9), fmt.Sprintf("%.2f", float64(file.Written)/1e9)))
	}
	return text
}

// results is what --json writes.
type results struct {
	Size    float64 `json:"size"`
	Memory  int64   `json:"memory"`
	Device  string  `json:"device"`
	Workers int     `json:"workers"`
	Cold    bool    `json:"cold"`
	Cores   int     `json:"cores"`
	Jobs    []row   `json:"jobs"`
}

func (s *settings) report(rows []row) (err error) {
	fmt.Printf("%.0e elements, %s, %d cores, median of %d: seconds (peak MiB)\n\n%s\n%s%s", s.size, s.memory, runtime.NumCPU(), s.runs,
		table(rows), groupSummaries(rows, bestPeer, "the best peer's time"), groupSummaries(rows, "baseline-file", "the baseline's"))
	all := results{s.size, s.budget, s.device, s.workers, s.cold, runtime.NumCPU(), rows}
	if s.json != "" {
		document, failed := json.MarshalIndent(all, "", "  ")
		err = errors.Join(failed, os.WriteFile(s.json, document, 0o666))
	}
	if s.chart != "" {
		err = errors.Join(err, chart(s.chart, all))
	}
	return err
}
