// Package cli holds what the submit and worker commands share: their common flags, and how they end.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/adrg/xdg"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec/budget"
	"outcore/internal/exec/kernel/cpu"
)

// Flags are the settings that both commands take.
type Flags struct {
	Store, Scratch, Server, Device string
	Threads                        int
	Access                         wire.Access
	Memory, GPUMemory              int64 // set by Resolve

	memory, gpuMemory, tokenFile string
	Cards                        Cards
}

// variables are the environment variables that stand in for flags.
var variables = []string{"store", "scratch", "server", "memory", "device", "token-file", "creds", "tls-ca", "tls-cert", "tls-key", "durable", "gpu-memory", "matmul"}

func variable(flag string) string {
	return "OUTCORE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Register adds the flags to a command and all under it.
func (f *Flags) Register(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.StringVar(&f.Store, "store", filepath.Join(xdg.DataHome, "outcore"), "the `folder` of stored tensors")
	flags.StringVar(&f.Scratch, "scratch", "", "the `folder` for spills, if not in the store")
	flags.StringVar(&f.Server, "server", "", "the `URL` of a cluster's NATS server, or several with commas")
	flags.StringVar(&f.memory, "memory", "", "the most resident memory, as a `size` such as 512MiB (default a quarter of the machine's)")
	flags.StringVar(&f.Device, "device", "auto", "where kernels run: auto, cpu or gpu")
	flags.Var(&f.Cards, "gpu", "the `number` of the card to use, several with commas, or all")
	flags.StringVar(&f.gpuMemory, "gpu-memory", "", "the `size` of each card's memory to use (default half)")
	flags.IntVar(&f.Threads, "threads", runtime.GOMAXPROCS(0), "the most tasks to run at once")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `file` with the cluster's token, if it is not in OUTCORE_TOKEN")
	flags.StringVar(&f.Access.Credentials, "creds", "", "a NATS credentials `file`")
	flags.StringVar(&f.Access.CA, "tls-ca", "", "a `file` of certificates to trust")
	_ = command.RegisterFlagCompletionFunc("device", cobra.FixedCompletions(devices, cobra.ShellCompDirectiveNoFileComp))
	_ = errors.Join(command.MarkPersistentFlagDirname("store"), command.MarkPersistentFlagDirname("scratch"))
}

// RegisterTLS adds the flags of a command that listens.
func (f *Flags) RegisterTLS(flags *pflag.FlagSet) {
	flags.StringVar(&f.Access.Cert, "tls-cert", "", "serve TLS with this certificate `file`")
	flags.StringVar(&f.Access.Key, "tls-key", "", "the certificate's key `file`")
}

var devices = []string{"auto", "cpu", "gpu"}

// Resolve fills in the flags that were left out from the environment, and checks them.
func (f *Flags) Resolve(flags *pflag.FlagSet) (err error) {
	for _, name := range variables {
		if flag, value := flags.Lookup(name), os.Getenv(variable(name)); flag != nil && !flag.Changed && value != "" {
			err = errors.Join(err, flag.Value.Set(value))
		}
	}
	if f.Memory = budget.Default(); f.memory != "" && err == nil {
		f.Memory, err = ParseSize("--memory", f.memory)
	}
	if f.gpuMemory != "" && err == nil {
		f.GPUMemory, err = ParseSize("--gpu-memory", f.gpuMemory)
	}
	token := []byte(os.Getenv("OUTCORE_TOKEN"))
	if f.tokenFile != "" && err == nil {
		token, err = ReadText(f.tokenFile, 4096)
	}
	f.Access.Token = strings.TrimSpace(string(token))
	for _, folder := range []*string{&f.Store, &f.Scratch} {
		if *folder != "" && err == nil {
			*folder, err = filepath.Abs(*folder)
		}
	}
	switch {
	case f.Store == "":
		err = errors.New("--store needs a folder")
	case f.Threads < 1:
		err = errors.New("--threads must be at least 1")
	case !slices.Contains(devices, f.Device):
		err = fmt.Errorf("--device %q is not one of auto, cpu and gpu", f.Device)
	case err == nil:
		err = cpu.Check()
	}
	return fault.Refuse(err)
}

// Choice returns what the flags say of the device.
func (f *Flags) Choice() worker.Choice {
	return worker.Choice{Mode: f.Device, Cards: f.Cards, Memory: f.GPUMemory}
}

// ParseSize reads a size. A unit of one letter is binary, as it is for Docker and the JVM.
func ParseSize(flag, text string) (int64, error) {
	spelled := strings.ToLower(strings.TrimSpace(text))
	if strings.TrimRight(spelled, "kmgt") != spelled {
		spelled += "ib"
	}
	bytes, err := humanize.ParseBytes(spelled)
	if err != nil || bytes == 0 || bytes > math.MaxInt64/2 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%s %q is not a size such as 512MiB, 2GB or 1g", flag, text)
	}
	return int64(bytes), nil
}

// Logger returns the log of a server, on standard error.
func Logger(json, quiet bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if quiet {
		options.Level = slog.LevelWarn
	}
	if json {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// Main runs a command and returns its exit status. An interrupt ends the command's context, and a second one the process.
func Main(command *cobra.Command, failed func(error)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	command.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(variables, flag.Name) {
			flag.Usage += " [$" + variable(flag.Name) + "]"
		}
	})
	command.SilenceErrors, command.SilenceUsage, command.Version = true, true, version()
	started := false // cobra has accepted the arguments
	command.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	err := func() (err error) {
		defer fault.Contain(&err)
		ran, err := command.ExecuteContextC(ctx)
		if err != nil && !started {
			return fault.Refusef("%w\nsee %s --help", err, ran.CommandPath())
		}
		return err
	}()
	if err == nil {
		return 0
	}
	status := 1
	if ctx.Err() != nil {
		if status = 130; errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
	} else if fault.IsRefusal(err) {
		status = 2
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", command.Name(), err)
	failed(err)
	return status
}

func version() string {
	release := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		release = info.Main.Version
	}
	return fmt.Sprintf("%s, protocol %d", release, job.Protocol)
}
