package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
)

func (a *app) tensorCommands() []*cobra.Command {
	return []*cobra.Command{
		a.command(&cobra.Command{
			Use: "import SOURCE @NAME", Short: "Copy a file into the store", Args: cobra.ExactArgs(2),
			Example: "  submit import volume.npy @volume --chunk 64,256,256",
		}, func(ctx context.Context, args []string) error { return a.copy(ctx, args[0], args[1], args[1]) }),
		a.command(&cobra.Command{
			Use: "export @NAME DEST", Short: "Copy a stored tensor to a file", Args: cobra.ExactArgs(2),
			Example: "  submit export @volume volume.npy", ValidArgsFunction: a.completeTensors,
		}, func(ctx context.Context, args []string) error { return a.copy(ctx, args[0], args[1], args[0]) }),
		a.command(&cobra.Command{Use: "ls", Short: "List the stored tensors", Args: cobra.NoArgs}, a.list),
		a.command(&cobra.Command{
			Use: "info SOURCE", Short: "Describe a file or a stored tensor", Args: cobra.ExactArgs(1),
			Example: "  submit info volume.npy\n  submit info @volume", ValidArgsFunction: a.completeTensors,
		}, a.info),
		a.command(&cobra.Command{
			Use: "rm @NAME...", Short: "Delete stored tensors", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeTensors,
		}, func(ctx context.Context, args []string) error {
			names, err := tensorNames(args...)
			if err == nil {
				err = a.session.Remove(ctx, names)
			}
			if err != nil {
				return err
			}
			return a.print(map[string][]string{"removed": names}, func() string { return "" })
		}),
		a.command(&cobra.Command{
			Use: "verify [@NAME]...", Short: "Check every checksum of stored tensors", ValidArgsFunction: a.completeTensors,
		}, a.verify),
	}
}

func tensorNames(args ...string) ([]string, error) {
	names := make([]string, len(args))
	for i, arg := range args {
		var stored bool
		if names[i], stored = strings.CutPrefix(arg, "@"); !stored {
			return nil, fault.Refusef("%q is not a stored tensor, which is written @NAME", arg)
		}
	}
	return names, nil
}

func (a *app) completeTensors(c *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if a.quiet = true; (typed == "" || typed[0] == '@') && a.open(c) == nil {
		defer a.session.Close()
		tensors, _ := a.session.List(c.Context())
		for _, t := range tensors {
			names = append(names, "@"+t.Name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// copy copies a source to a destination, one of which is the stored tensor.
func (a *app) copy(ctx context.Context, source, destination, stored string) error {
	request := client.Request{Program: "x", Sources: map[string]string{"x": source}, Outputs: []client.Destination{{Place: destination}}}
	_, err := tensorNames(stored)
	if err = errors.Join(err, a.parseLayout(&request)); err != nil {
		return fault.Refuse(err)
	}
	started := time.Now()
	record, err := a.session.Transfer(ctx, request)
	switch {
	case err != nil:
		return err
	case record == nil:
		return a.run(ctx, request, false)
	}
	return a.report(*record, time.Since(started))
}

func copies(t client.Tensor) string {
	text := fmt.Sprint(t.Copies)
	if len(t.Down) > 0 {
		text += " (down: worker " + strings.Join(t.Down, ", ") + ")"
	}
	return text
}

func (a *app) list(ctx context.Context, _ []string) error {
	tensors, err := a.session.List(ctx)
	return errors.Join(err, a.print(map[string]any{"tensors": tensors}, func() string {
		rows := table{{"NAME", "DTYPE", "SHAPE", "SIZE", "CHUNK", "COPIES"}}
		for _, t := range tensors {
			if t.Error != "" {
				rows = append(rows, []any{"@" + t.Name, t.Error})
			} else {
				rows = append(rows, []any{"@" + t.Name, t.DType, t.Shape, client.Bytes(t.Bytes), t.Chunk, copies(t)})
			}
		}
		return rows.String()
	}))
}

func (a *app) verify(ctx context.Context, args []string) error {
	names, err := tensorNames(args...)
	if err != nil {
		return err
	}
	verdicts, err := a.session.Verify(ctx, names)
	if verdicts == nil {
		return err
	}
	return errors.Join(err, a.print(map[string]any{"tensors": verdicts}, func() string {
		rows := table{{"NAME", "BLOCKS", "RESULT"}}
		for _, v := range verdicts {
			outcome := "ok"
			if v.Damaged > 0 {
				outcome = fmt.Sprintf("%d damaged", v.Damaged)
			} else if v.Degraded > 0 {
				outcome = fmt.Sprintf("readable, %d with one copy left: %s", v.Degraded, v.Problem)
			}
			rows = append(rows, []any{"@" + v.Name, v.Blocks, outcome})
		}
		return rows.String()
	}))
}
