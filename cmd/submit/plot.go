package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/report"
	"outcore/internal/display/picture"
	"outcore/internal/display/picture/sketch"
	"outcore/internal/exec/strided"
)

func (a *app) plotCommand() *cobra.Command {
	var flags programFlags
	var histogram bool
	c := flags.register(a.command(&cobra.Command{
		Use:   "plot PROGRAM [NAME=SOURCE]... -o FILE.png",
		Short: "Draw a result: a heat map of two axes, a line of one, or a histogram",
		Example: `  submit plot 'x[100]' x=volume.zarr -o plane.png
  submit plot 'scores' --histogram -o scores.png`,
	}, func(ctx context.Context, args []string) error {
		request, err := a.request(flags, args)
		if err != nil {
			return err
		} else if len(request.Outputs) != 1 || !strings.EqualFold(filepath.Ext(request.Outputs[0].Place), ".png") {
			return fault.Refusef("plot needs one -o FILE.png")
		}
		return a.plot(ctx, request, map[bool]string{false: sketch.Values, true: sketch.Histogram}[histogram])
	}), "draw the last value, or that of an assigned name, in `[NAME=]FILE.png`")
	c.Flags().BoolVar(&histogram, "histogram", false, "count the values, of any number of axes")
	return c
}

// plot has a job write the sketch beside the picture, and then draws it.
func (a *app) plot(ctx context.Context, request client.Request, kind string) error {
	path := request.Outputs[0].Place
	folder, err := os.MkdirTemp(filepath.Dir(path), ".outcore-")
	if err != nil {
		return fault.Refusef("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.RemoveAll(folder)
	request.Outputs[0].Place, request.Sketch = filepath.Join(folder, "sketch.raw"), kind
	j, err := a.submit(ctx, request, false)
	if err != nil {
		return err
	}
	record, err := a.session.Run(ctx, j)
	if err != nil {
		_ = a.session.Cancel(context.WithoutCancel(ctx), j.ID) // its sketch has nowhere to go, and it may have ended
		return err
	}
	a.warnOf(record)
	values, err := os.ReadFile(request.Outputs[0].Place)
	if err != nil {
		return err
	}
	r := record.Results[0]
	png, err := picture.Draw(report.Title(request.Program, r.Result), kind, r.Shape, strided.As[float64](values))
	if err == nil {
		err = host.WriteWhole(path, filepath.Join(folder, "picture"), png)
	}
	if err != nil {
		return err
	}
	a.say("wrote " + path)
	document := map[string]any{"job": j.ID, "results": []report.Result{{Name: r.Name, Destination: path, DType: r.DType, Shape: r.Shape}}}
	if len(a.warnings) > 0 {
		document["warnings"] = a.warnings
	}
	return a.print(document, func() string { return "" })
}
