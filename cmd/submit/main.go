// Command submit runs NumPy programs on tensors larger than memory, alone or on a cluster of workers.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"outcore/internal/base/fault"
	"outcore/internal/cli"
	"outcore/internal/cluster/client"
	"outcore/internal/display/pretty"
	"outcore/internal/format"
)

// app is the flags that every command takes, and the session that they open.
type app struct {
	cli.Flags
	chunk, shard string
	zarr         format.ZarrOptions
	json, quiet  bool
	verbose      bool     // a job's summary has its stages
	oneLine      bool     // the JSON document is not indented
	printed      bool     // the one JSON document
	submitted    string   // the ID of the job, if this command submitted one
	warnings     []string // that have been given
	session      *client.Session
	bar          bar
}

func main() { os.Exit(run()) }

func run() int {
	a := &app{}
	root := &cobra.Command{
		Use:   "submit",
		Short: "Run NumPy programs on tensors larger than memory",
		Example: `  submit run 'pad(x, 64, mode="reflect")' x=volume.npy -o padded.npy
  submit import scores.npy @scores
  submit run 'v, i = topk(scores, 100)' -o v=best.npy -o i=@winners
  submit run 'sort(random.normal(size=10**9, dtype="float32", seed=1))' --memory 512MiB`,
	}
	a.Register(root)
	flags := root.PersistentFlags()
	flags.StringVar(&a.chunk, "chunk", "", "the `shape` (1024,1024) or size (4MiB) of the blocks of stored outputs")
	flags.StringVar(&a.shard, "shard", "", "keep the chunks of Zarr outputs in shards of this `shape` or size")
	flags.StringVar(&a.zarr.Codec, "codec", "", "compress Zarr outputs with `NAME[:LEVEL]`: zstd, gzip, blosc, blosc-lz4 or none (default zstd)")
	flags.IntVar(&a.zarr.Version, "zarr-version", 0, "write Zarr of this `version`, 2 or 3 (default that of the group, or 3)")
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress and no summary")
	root.AddCommand(a.programCommands()...)
	root.AddCommand(a.tensorCommands()...)
	root.AddCommand(a.jobCommands()...)
	root.AddCommand(a.workerCommands()...)
	root.AddCommand(a.serviceCommands()...)
	return cli.Main(root, func(err error) {
		if a.json && !a.printed {
			_ = a.print(map[string]string{"error": err.Error()}, nil)
		}
	})
}

func (a *app) open(command *cobra.Command) (err error) {
	if err := a.Resolve(command.Flags()); err != nil {
		return err
	}
	options := client.Options{
		Store: a.Store, Scratch: a.Scratch, Server: a.Server, Access: a.Access, Memory: a.Memory, Threads: a.Threads, Device: a.Choice(),
		Notice: a.say,
	}
	if !a.quiet {
		options.Progress = a.bar.show
	}
	a.session, err = client.Open(command.Context(), options)
	return fault.Refuse(err)
}

// command completes a command with an action, which runs in an open session.
func (a *app) command(c *cobra.Command, action func(ctx context.Context, args []string) error) *cobra.Command {
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := a.open(c); err != nil {
			return err
		}
		defer a.session.Close()
		defer a.bar.clear()
		return action(c.Context(), args)
	}
	return c
}

// say gives the user a message that is not a result.
func (a *app) say(message string) {
	if !a.quiet {
		a.bar.clear()
		fmt.Fprintln(os.Stderr, message)
	}
}

// print prints a result as JSON, or else as text.
func (a *app) print(document any, text func() string) error {
	a.bar.clear()
	if a.printed = true; !a.json {
		_, err := os.Stdout.WriteString(text())
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if !a.oneLine {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(document)
}

type table = pretty.Table
