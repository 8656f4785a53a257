package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"
)

//go:embed everyday.py
var everydayScript string

// everyday times ordinary programs from .npy files to a synced .npy, beside NumPy with everything in memory.
func everyday(s *settings) error {
	chosen := slices.DeleteFunc(slices.Clone(programs), func(p program) bool {
		return len(s.jobs) > 0 && !slices.Contains(s.jobs, p.group) && !slices.Contains(s.jobs, p.name)
	})
	if len(chosen) == 0 {
		return fmt.Errorf("there is no job or group among %v", s.jobs)
	} else if s.python == "" {
		fmt.Fprintln(os.Stderr, "Without --python, the results are not checked.")
	}
	var rows []row
	for i, p := range chosen {
		r, err := s.timeProgram(p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		rows = append(rows, r)
		fmt.Fprintln(os.Stderr, r.progress())
		for _, name := range p.inputs() {
			if !slices.ContainsFunc(chosen[i+1:], func(later program) bool { return slices.Contains(later.inputs(), name) }) {
				s.remove(name + ".npy")
			}
		}
	}
	return s.report(rows)
}

func (s *settings) timeProgram(p program) (row, error) {
	r := row{Job: p.name, Group: p.group, Program: p.text, Measures: map[string]*measure{}}
	args, files := []string{"run", p.text, "-o", "out.npy"}, []string{}
	for _, name := range p.inputs() {
		file := name + ".npy"
		if _, err := os.Stat(s.path(file)); err != nil {
			if _, err := s.submit("run", recipes(int64(s.size))[name], "-o", file); err != nil {
				return r, err
			}
		}
		args, files = append(args, name+"="+file), append(files, file)
	}
	settle := func() { s.settle(12*s.size, files...) }
	numpy := newNumPy(p.text)
	for run := range s.runs {
		if s.python != "" {
			done, err := numpy.time(func(variables ...string) (ran, error) {
				s.remove("numpy.npy")
				settle()
				return s.timePython(variables, everydayScript, append([]string{"run", cmp.Or(p.numpy, p.text)}, p.inputs()...)...)
			})
			if err != nil {
				return r, fmt.Errorf("NumPy: %w", err)
			}
			r.add("numpy", done)
		}
		for _, b := range s.builds(run) {
			settle()
			done, err := b.submit(args...)
			if err == nil && s.python != "" && run == 0 {
				err = s.runPython(nil, everydayScript, "compare", fmt.Sprint(p.ties)).Err()
			}
			if err != nil {
				return r, err
			}
			r.add(b.label("file"), done)
			s.remove("out.npy")
		}
	}
	s.remove("numpy.npy")
	return r, nil
}

// groupSummaries returns a line for each group of everyday programs, and one for them all, that compares outcore's times
// with another's.
func groupSummaries(rows []row, other, title string) (text string) {
	var groups []string
	for _, r := range rows {
		if r.Group != "" && !slices.Contains(groups, r.Group) {
			groups = append(groups, r.Group)
		}
	}
	for _, group := range append(groups, "all") {
		members := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return group != "all" && r.Group != group })
		if c, ok := compare(members, other); ok {
			text += fmt.Sprintf("- %s, %d jobs: %.2f times %s as a geometric mean, and at worst %.2f (%s)\n",
				strings.ToUpper(group[:1])+group[1:], c.jobs, c.mean, title, c.worst, c.worstJob)
		}
	}
	return text
}
