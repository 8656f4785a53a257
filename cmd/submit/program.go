package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cli"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/report"
	"outcore/internal/cluster/wire"
	"outcore/internal/expr"
	"outcore/internal/lang"
)

// programFlags are the flags of the commands that take a program.
type programFlags struct {
	file       string
	graph      string
	outputs    []string
	parameters []string
	matmul     string
}

func (f *programFlags) register(c *cobra.Command, output string) *cobra.Command {
	c.Flags().StringVarP(&f.file, "file", "f", "", "read the program from a `file`; - is standard input")
	c.Flags().StringVar(&f.graph, "graph", "", "read a logical graph from a JSON `file`, in the place of a program")
	c.Flags().StringArrayVar(&f.parameters, "set", nil, "bind a name to a literal, as `NAME=VALUE`; it may be repeated")
	c.Flags().StringArrayVarP(&f.outputs, "output", "o", nil, output)
	c.Flags().StringVar(&f.matmul, "matmul", "float64", "the `type` in which products of float32 multiply: float64, or float32 for twice the speed [$OUTCORE_MATMUL]")
	_ = c.RegisterFlagCompletionFunc("matmul", cobra.FixedCompletions(matmulTypes, cobra.ShellCompDirectiveNoFileComp))
	return c
}

var matmulTypes = []string{"float32", "float64"}

const outputHelp = "write the last value to `[NAME=]DEST`, or the value of an assigned name; DEST is a path or @NAME"

func (a *app) programCommands() []*cobra.Command {
	var flags programFlags
	var detach, verbose bool
	run := flags.register(a.command(&cobra.Command{
		Use:   "run PROGRAM [NAME=SOURCE]...",
		Short: "Run a program",
		Long: "Run a program. A SOURCE is a path, or @NAME for a stored tensor; a name that nothing binds is the stored\n" +
			"tensor of that name. With no -o, the last value is printed, and only what is printed is computed.",
		Example: `  submit run 'sort(x, axis=0)' x=table.npy -o sorted.npy --memory 1GiB
  submit run 'v, i = topk(scores, 100)' -o v=best.npy -o i=@winners
  submit run 'repeat(arange(10**12), 3)[-2:]'`,
	}, func(ctx context.Context, args []string) error {
		request, err := a.request(flags, args)
		if err != nil {
			return err
		}
		return a.run(ctx, request, detach)
	}), outputHelp)
	run.Flags().BoolVar(&detach, "detach", false, "print the job's ID and return")

	explain := flags.register(a.command(&cobra.Command{
		Use:     "explain PROGRAM [NAME=SOURCE]...",
		Short:   "Show what a run would do and need",
		Example: `  submit explain 'sort(random.uniform(size=10**11, dtype="float32"))' -o @sorted --memory 2GiB`,
	}, func(ctx context.Context, args []string) error {
		request, err := a.request(flags, args)
		if err != nil {
			return err
		}
		request.KeepGraph = verbose
		planned, err := a.session.Plan(ctx, request)
		if err != nil {
			return fault.Refuse(err)
		}
		e := report.Explain(planned, verbose)
		return a.print(e, func() string { return e.Text(verbose) })
	}), outputHelp)
	explain.Flags().BoolVarP(&verbose, "verbose", "v", false, "say what each of the planner's passes did or declined; with --json, add the logical graph")
	return []*cobra.Command{a.withStages(run), explain, a.plotCommand()}
}

// request reads a program, its bindings and its outputs from a command line.
func (a *app) request(flags programFlags, args []string) (r client.Request, err error) {
	switch {
	case flags.file != "" && flags.graph != "":
		err = errors.New("give -f or --graph, not both")
	case flags.graph != "":
		var text []byte
		text, err = cli.ReadText(flags.graph, expr.MaxBytes)
		r.Graph = append([]byte{}, text...) // an empty file is still a graph, which is malformed
	case flags.file != "":
		var text []byte
		text, err = cli.ReadText(flags.file, lang.MaxBytes)
		r.Program = string(text)
	case len(args) == 0:
		err = errors.New("give a program, or -f FILE")
	default:
		r.Program, args = args[0], args[1:]
	}
	if !slices.Contains(matmulTypes, flags.matmul) {
		return r, fault.Refusef("--matmul (or OUTCORE_MATMUL) %.80q is neither float32 nor float64", flags.matmul)
	}
	r.Float32Products = flags.matmul == "float32"
	r.Sources = map[string]string{}
	for _, arg := range args {
		name, source, _ := strings.Cut(arg, "=")
		if !lang.IsName(name) || source == "" {
			return r, fault.Refusef("%.80q is not NAME=SOURCE, as in x=data.npy; a program with spaces needs quotes", arg)
		} else if r.Sources[name] != "" {
			return r, fault.Refusef("the name %s is bound twice", name)
		}
		r.Sources[name] = source
	}
	r.Parameters = map[string]string{}
	for _, parameter := range flags.parameters {
		name, literal, _ := strings.Cut(parameter, "=")
		if !lang.IsName(name) || literal == "" {
			return r, fault.Refusef("--set %.80q is not NAME=VALUE, as in k=2.5", parameter)
		} else if r.Sources[name] != "" || r.Parameters[name] != "" {
			return r, fault.Refusef("the name %s is bound twice", name)
		}
		r.Parameters[name] = literal
	}
	for _, output := range flags.outputs {
		d := client.Destination{Place: output}
		if name, place, found := strings.Cut(output, "="); found && lang.IsName(name) {
			d = client.Destination{Name: name, Place: place}
		}
		r.Outputs = append(r.Outputs, d)
	}
	err = errors.Join(err, a.parseLayout(&r))
	return r, fault.Refuse(err)
}

// parseLayout reads the flags that say how outputs are kept.
func (a *app) parseLayout(r *client.Request) (err error) {
	if r.Chunk, r.ChunkBytes, err = parseCell("--chunk", a.chunk); err == nil {
		r.Zarr = a.zarr
		r.Zarr.Shard, r.Zarr.ShardBytes, err = parseCell("--shard", a.shard)
	}
	return err
}

// parseCell reads a shape or a size.
func parseCell(flag, text string) (shape chunk.Shape, bytes int64, err error) {
	if text == "" {
		return nil, 0, nil
	} else if last := text[len(text)-1] | ' '; last >= 'a' && last <= 'z' {
		bytes, err = cli.ParseSize(flag, text)
		return nil, bytes, err
	}
	for part := range strings.SplitSeq(strings.Trim(text, "()[], "), ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 64)
		if err != nil || n < 1 {
			return nil, 0, fmt.Errorf("%s %q is neither positive lengths such as 1024,1024 nor a size such as 4MiB", flag, text)
		}
		shape = append(shape, n)
	}
	return shape, 0, nil
}

func (a *app) run(ctx context.Context, request client.Request, detach bool) error {
	started := time.Now()
	j, err := a.submit(ctx, request, detach)
	if err != nil {
		return err
	}
	if !detach {
		return a.attend(ctx, j, started)
	}
	if j.Release(); a.Server == "" {
		if err := a.spawn(j.ID); err != nil {
			return fmt.Errorf("starting job %s in the background: %w", j.ID, err)
		}
	}
	return a.print(map[string]string{"job": j.ID}, func() string { return j.ID + "\n" })
}

// attend sees a job to its end, and prints its results.
func (a *app) attend(ctx context.Context, j *client.Job, started time.Time) error {
	record, err := a.session.Run(ctx, j)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted; to go on:\n  submit resume %s%s\nor, to free its disk:\n  submit cancel %[1]s%[2]s", j.ID, a.whereFlags())
	} else if err != nil {
		return err
	}
	return a.report(record, time.Since(started))
}

// whereFlags returns the flags that another command needs to find this one's jobs.
func (a *app) whereFlags() string {
	if a.Server != "" {
		return " --server " + shellQuote(wire.Redact(a.Server))
	}
	return fmt.Sprintf(" --store %s --memory %d", shellQuote(a.Store), a.Memory)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// spawn has a process of its own resume a job, and returns when that has taken it up.
func (a *app) spawn(id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "resume", id, "--background", "--quiet", "--store", a.Store, "--server", "",
		"--memory", fmt.Sprint(a.Memory), "--threads", fmt.Sprint(a.Threads), "--device", a.Device, "--gpu", a.Cards.String())
	if a.GPUMemory > 0 {
		child.Args = append(child.Args, "--gpu-memory", fmt.Sprint(a.GPUMemory))
	}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ready, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err == nil {
		_, err = io.ReadFull(ready, make([]byte, 1))
	}
	return err
}
