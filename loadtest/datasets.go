package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strconv"
)

//go:embed datasets.py
var datasetsScript string

// datasetJob is a job on a file that another library writes. Its other parts are in datasets.py, under its name.
type datasetJob struct {
	name, program string
	// args are submit's, after the program. The input is named x.* and the output out.*. Without them, the job is xarray
	// code that runs on the Python package as it does on Dask.
	args []string
}

var datasetJobs = []datasetJob{
	{"netcdf", "x", []string{"x=x.nc:t2m", "-o", "out.zarr/t2m", "--chunk", "1,721,1440"}},
	{"tiff", "x.max(axis=0)", []string{"x=x.tif", "-o", "out.npy"}},
	{"anomaly", `t.groupby("time.month") - t.groupby("time.month").mean()`, nil},
	{"rolling", "t.rolling(time=30).mean()", nil},
	{"quantile", `t.quantile(0.9, "time")`, nil},
}

// daskSchedulers are the ways to run Dask, of which the fastest counts. Threads wait for each other in the HDF5 library.
var daskSchedulers = [][]string{{"PEER_SCHEDULER=threads"}, {"PEER_SCHEDULER=processes"}}

// datasets times jobs on NetCDF, TIFF and Zarr files, beside their own libraries with Dask.
func datasets(s *settings) error {
	if s.python == "" {
		return errors.New("--python must name a Python with outcore, xarray, netCDF4, h5py, tifffile, zarr, dask and distributed")
	}
	var rows []row
	for _, j := range datasetJobs {
		if !s.wants(j.name) {
			continue
		}
		r, err := s.timeDataset(j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		rows = append(rows, r)
		fmt.Fprintln(os.Stderr, r.progress())
	}
	if len(rows) == 0 {
		return fmt.Errorf("there is no job among %v", s.jobs)
	}
	return s.report(rows)
}

// runDataset runs a job on outcore. From Python, its peak is that of the larger of Python and the service.
func (s *settings) runDataset(j datasetJob, size string) (ran, error) {
	if j.args != nil {
		return s.submit(append([]string{"run", j.program}, j.args...)...)
	}
	done, err := s.timePython(s.forPackage(), datasetsScript, "ours", j.name, size)
	return done, cmp.Or(err, s.checkPeak(done))
}

func (s *settings) timeDataset(j datasetJob) (row, error) {
	r := row{Job: j.name, Program: j.program, Measures: map[string]*measure{}}
	size := strconv.FormatInt(int64(s.size), 10)
	defer s.remove("x.*")
	if err := s.runPython(nil, datasetsScript, "make", j.name, size).Err(); err != nil {
		return r, err
	}
	prepare := func() {
		s.remove("out.*")
		s.settle(4*s.size, "x.*")
	}
	defer s.remove("out.*")
	dask := &contender{daskSchedulers}
	if j.args == nil { // on Zarr, threads wait for nothing, and processes only add the copying of chunks between them
		dask = &contender{daskSchedulers[:1]}
	}
	for run := range s.runs {
		prepare()
		done, err := s.runDataset(j, size)
		if err == nil && run == 0 {
			err = s.runPython(nil, datasetsScript, "check", j.name, size).Err()
		}
		if err != nil {
			return r, err
		}
		r.add("file", done)
		done, err = dask.time(func(variables ...string) (ran, error) {
			prepare()
			done, err := s.timePython(variables, datasetsScript, "run", j.name, size)
			fmt.Fprintf(os.Stderr, "%s: Dask with %s took %.2f s\n", j.name, variables[0], done.Seconds)
			return done, err
		})
		if err != nil {
			return r, fmt.Errorf("the peer: %w", err)
		}
		r.add("dask", done)
	}
	return r, nil
}
