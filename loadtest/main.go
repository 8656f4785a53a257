// Command loadtest measures outcore on tensors of billions of elements, beside the disk's own speed and beside NumPy,
// Dask and DuckDB, and checks every result. Run it from a clone: go run ./loadtest --help.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"outcore/internal/base/host"
	"outcore/internal/cli"
	"outcore/internal/testkit/rig"
)

// settings are the flags, and the rig that they set up.
type settings struct {
	size                 float64
	memory, device       string
	dir, bin, python     string
	jobs                 []string
	runs, workers, kills int
	cold, stored, touch  bool
	json, chart          string
	baseline, matmul     string
	compose              string
	duration             time.Duration

	rig    rig.Rig
	budget int64
	// isBaseline says that the rig is that of --baseline.
	isBaseline bool
}

func main() {
	var s settings
	suite := func(use, short string, size float64, memory string, run func(*settings) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error {
			if !c.Flags().Changed("size") {
				s.size = size
			}
			if !c.Flags().Changed("memory") {
				s.memory = memory
			}
			return s.within(run)
		}}
	}
	root := suite("loadtest", "Time the operations beside the disk and the peers (10^9 elements, 512MiB)", 1e9, "512MiB", benchmark)
	root.AddCommand(
		suite("everyday", "Time ordinary programs beside NumPy in memory: maths, reductions, moves and products (4e8, 512MiB)", 4e8, "512MiB", everyday),
		suite("datasets", "Time jobs on NetCDF and TIFF files, and xarray code, beside Dask (1e9, 512MiB)", 1e9, "512MiB", datasets),
		suite("python", "Measure the Python package: its memory during a sort, and the building of a graph (1e9, 512MiB)", 1e9, "512MiB", pythonPackage),
		&cobra.Command{Use: "chart PICTURE RESULTS...", Short: "Draw what --json wrote in one chart", Args: cobra.MinimumNArgs(2), RunE: func(_ *cobra.Command, args []string) error {
			return chartFiles(args[0], args[1:])
		}},
		suite("large", "Check every element of a suite at the size of MXNet's large-tensor tests (5e9, 1GiB)", 5e9, "1GiB", large),
		suite("cluster", "Measure three workers' memory, speed-up and traffic (1e9, 256MiB)", 1e9, "256MiB", cluster),
		suite("service", "Measure the HTTP API: transfer, tiny, clients and dashboard (1e9, 256MiB)", 1e9, "256MiB", service),
		suite("faults", "Check jobs on four hosts under partitions, loss and a retirement (5e7, 256MiB)", 5e7, "256MiB", faults),
		suite("network", "Measure four hosts on slow links, with delay, and with a slow worker (4e8, 256MiB)", 4e8, "256MiB", slowHosts),
		suite("soak", "Kill, cut off and retire workers at random under several streams of jobs (2e7, 128MiB)", 2e7, "128MiB", soak),
		&cobra.Command{Use: "nats ARGUMENT...", Hidden: true, DisableFlagParsing: true, RunE: func(_ *cobra.Command, args []string) error {
			return serveNATS(args)
		}},
		&cobra.Command{Use: "check JOB INPUT OUTPUT", Hidden: true, Args: cobra.ExactArgs(3), RunE: func(_ *cobra.Command, args []string) error {
			return checkFiles(args[0], args[1], args[2])
		}},
		&cobra.Command{Use: "touch BYTES", Hidden: true, Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error {
			bytes, err := cli.ParseSize("BYTES", args[0])
			if err != nil {
				return err
			}
			return touch(bytes)
		}},
	)
	flags := root.PersistentFlags()
	flags.Float64Var(&s.size, "size", 0, "elements in an input")
	flags.StringVar(&s.memory, "memory", "", "the budget of each process")
	flags.StringVar(&s.device, "device", "auto", "auto, cpu or gpu")
	flags.StringVar(&s.dir, "dir", os.TempDir(), "a folder on the disk to measure; all that is written there is deleted")
	flags.StringVar(&s.bin, "bin", "", "a folder with the submit and worker to measure (default: build them)")
	flags.StringVar(&s.baseline, "baseline", "", "a folder with another build's submit, to time in turn with this one")
	flags.StringVar(&s.matmul, "matmul", "float32", "the type in which products multiply: float32, as in NumPy, or float64")
	flags.StringVar(&s.python, "python", "", "a Python with numpy, and perhaps dask, zarr, duckdb and pyarrow, to time as peers")
	flags.StringSliceVar(&s.jobs, "jobs", nil, "run only these jobs or groups; a name may end in /PEER to time only that peer")
	flags.IntVar(&s.runs, "runs", 3, "runs of which the median is reported")
	flags.IntVar(&s.workers, "workers", 0, "run on a cluster of this many workers")
	flags.IntVar(&s.kills, "kills", 200, "kills in a soak")
	flags.DurationVar(&s.duration, "duration", 0, "the length of a soak, in the place of --kills")
	flags.StringVar(&s.compose, "compose", "docker-compose.yml", "the compose file whose commands the hosts run")
	flags.BoolVar(&s.cold, "cold", false, "drop the input from the page cache before each run")
	flags.BoolVar(&s.touch, "touch", false, "touch free memory before each run, for a virtual machine whose host takes it back")
	flags.BoolVar(&s.stored, "stored", true, "time store to store as well as file to file")
	flags.StringVar(&s.json, "json", "", "write the results to this file too")
	flags.StringVar(&s.chart, "chart", "", "draw the results in this .png or .svg file")
	os.Exit(cli.Main(root, func(error) {}))
}

// within runs a suite in a folder of its own.
func (s *settings) within(run func(*settings) error) (err error) {
	if s.budget, err = cli.ParseSize("--memory", s.memory); err != nil {
		return err
	} else if s.runs < 1 || s.size < 1e5 {
		return errors.New("--runs must be at least 1, and --size at least 1e5")
	} else if s.baseline != "" && s.workers > 0 {
		return errors.New("--baseline runs without a cluster, so it does not go with --workers")
	}
	if s.baseline != "" {
		if s.baseline, err = filepath.Abs(s.baseline); err != nil {
			return err
		}
	}
	if s.python != "" { // it runs in the suite's folder
		if s.python, err = exec.LookPath(s.python); err == nil {
			s.python, err = filepath.Abs(s.python)
		}
		if err != nil {
			return fmt.Errorf("--python: %w", err)
		}
	}
	dir, err := os.MkdirTemp(s.dir, "loadtest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if disk, err := host.DiskOf(dir); err != nil || float64(disk.Free) < 9*s.size {
		return errors.Join(fmt.Errorf("%s needs %.0f GB free", s.dir, 9*s.size/1e9), err)
	}
	if s.bin == "" {
		s.bin = filepath.Join(dir, "bin")
		err = rig.Build(s.bin)
	}
	bin, failed := filepath.Abs(s.bin)
	if err = errors.Join(err, failed); err != nil {
		return err
	}
	s.rig = rig.Rig{Bin: bin, Dir: dir, Env: []string{"OUTCORE_MEMORY=" + strconv.FormatInt(s.budget, 10), "OUTCORE_DEVICE=" + s.device}}
	s.rig = s.rig.With("OUTCORE_MATMUL=" + s.matmul)
	return run(s)
}

// wants reports whether --jobs lets a part of a suite run.
func (s *settings) wants(name string) bool { return len(s.jobs) == 0 || slices.Contains(s.jobs, name) }

func (s *settings) path(name string) string { return filepath.Join(s.rig.Dir, name) }

// builds returns the settings for each build that is timed. They take turns to go first.
func (s *settings) builds(run int) []*settings {
	if s.baseline == "" {
		return []*settings{s}
	}
	other := *s
	other.isBaseline, other.rig.Bin = true, s.baseline
	if other.rig = other.rig.With("OUTCORE_STORE=" + s.path(other.label("store"))); run%2 == 1 {
		return []*settings{&other, s}
	}
	return []*settings{s, &other}
}

// label returns the name of this build's measure, or of its store.
func (s *settings) label(name string) string {
	if s.isBaseline {
		return "baseline-" + name
	}
	return name
}

// ran is what a job reports of itself, and what it took.
type ran struct {
	rig.Outcome `json:"-"`
	Results     []struct{ Text string }
	Summary     struct {
		Read    int64 `json:"bytes_read"`
		Written int64 `json:"bytes_written"`
		Moved   int64 `json:"bytes_moved"`
	}
}

// submit runs a command that reports a job, and holds it to the budget.
func (s *settings) submit(args ...string) (r ran, err error) {
	r.Outcome = s.rig.Submit(append([]string{"--json"}, args...)...)
	if err = cmp.Or(r.JSON(&r), s.checkPeak(r)); err != nil {
		err = fmt.Errorf("submit %q: %w", args, err)
	}
	return r, err
}

func (s *settings) checkPeak(r ran) error {
	if r.Peak > s.budget && !s.isBaseline {
		return fmt.Errorf("its peak of %d MiB is above the budget", r.Peak>>20)
	}
	return nil
}
