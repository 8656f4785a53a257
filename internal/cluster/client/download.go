package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/lang"
	"outcore/ops"
	"outcore/store"
)

// Stream is a tensor's elements in C order, which are read as they are asked for.
type Stream struct {
	DType chunk.DType
	Shape chunk.Shape

	unread   []byte
	next     func() ([]byte, error) // or nil if unread is all
	cleanups []func()
}

// Bytes returns the size of all the elements.
func (s *Stream) Bytes() int64 { return s.Shape.Size() * s.DType.Size() }

// Fill reads the next elements if none are waiting, so that a failure shows before any are sent.
func (s *Stream) Fill() (err error) {
	if len(s.unread) == 0 && s.next != nil {
		s.unread, err = s.next()
	}
	return err
}

// Send writes the next bytes.
func (s *Stream) Send(w io.Writer, bytes int64) error {
	for bytes > 0 {
		if err := s.Fill(); err != nil {
			return err
		} else if len(s.unread) == 0 {
			return io.ErrUnexpectedEOF
		}
		n, err := w.Write(s.unread[:min(int64(len(s.unread)), bytes)])
		if s.unread, bytes = s.unread[n:], bytes-int64(n); err != nil {
			return err
		}
	}
	return nil
}

// Close frees what the stream holds. It can be repeated.
func (s *Stream) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups, s.next, s.unread = nil, nil, nil
}

const (
	// bandBytes is the most that a download reads at a time, and readerBudget is a budget with room for such a tile.
	bandBytes                = 512 << 10
	readerBudget exec.Budget = 2 << 20
)

// Download opens a stored tensor, or a slice of it such as "::2, 5:9". The stream keeps its version, whatever becomes
// of the name. If the blocks lie across the rows, a job first copies them to a temporary tensor whose blocks do not.
func (s *Session) Download(ctx context.Context, name, slice string) (*Stream, error) {
	for {
		m, err := s.lookup(ctx, name)
		if errors.Is(err, store.ErrNoTensor) {
			return nil, fault.Refuse(err)
		} else if err != nil {
			return nil, err
		}
		stream := &Stream{}
		if err = s.openStream(ctx, stream, name, m, slice); err == nil {
			return stream, nil
		}
		stream.Close()
		if now, failed := s.lookup(ctx, name); failed != nil || now.Version == m.Version {
			return nil, err
		}
	}
}

func (s *Session) openStream(ctx context.Context, stream *Stream, name string, m *store.Manifest, slice string) error {
	b, err := planBands(name, m, slice)
	if err != nil {
		return fault.Refuse(err)
	}
	if !b.direct() {
		lease, err := s.NewLease(ctx)
		if err != nil {
			return err
		}
		stream.cleanups = append(stream.cleanups, lease.End)
		if b, err = s.copyToRows(ctx, b, lease.Prefix+"rows"); err != nil {
			return err
		}
	} else if b.stage.Tasks() > 1 { // one band is read at once, and again if it was swept
		unpin, err := s.records.Pin(ctx, m.Version)
		if err != nil {
			return err
		}
		stream.cleanups = append(stream.cleanups, unpin)
		if now, err := s.lookup(ctx, name); err != nil || now.Version != m.Version {
			return errors.Join(errReplaced, err)
		}
	}
	inputs, err := execute.OpenInputs(ctx, &b.spec, s.records.Catalog, s.tensors)
	if err != nil {
		return err
	}
	stream.DType, stream.Shape, stream.next = m.DType, b.stage.Node.Shape, s.bandReader(ctx, stream, b, inputs)
	if stream.cleanups = append(stream.cleanups, inputs.Close); b.stage.Tasks() <= 1 {
		return stream.Fill()
	}
	return nil
}

// bands is the plan of a slice of a stored tensor, with its last stage cut into tiles that follow each other in C order.
type bands struct {
	spec  job.Spec
	plan  *exec.Plan
	stage *exec.Stage
}

func planBands(name string, m *store.Manifest, slice string) (*bands, error) {
	b := &bands{spec: job.Spec{Program: "x", Inputs: map[string]job.Input{"x": job.Stored("@"+name, m)}, Budget: readerBudget}}
	var err error
	if slice != "" {
		b.spec.Program = "x[" + slice + "]"
		err = checkSlice(b.spec.Program)
	}
	request := b.spec.Request(nil)
	if request.Outputs = []ops.Output{{}}; err == nil {
		b.plan, _, err = ops.Compile(request)
	}
	if inProgram, ok := errors.AsType[*lang.Error](err); ok {
		err = inProgram.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the slice %.80q of @%s: %w", slice, name, err)
	}
	stage := *b.plan.Stages[len(b.plan.Stages)-1]
	stage.Grid.Cell = strided.Fit(stage.Node.Shape, nil, bandBytes/m.DType.Size())
	b.stage = &stage
	return b, nil
}

// checkSlice reports whether a program is one index of x, by integers and slices.
func checkSlice(program string) error {
	statements, err := lang.Parse(program)
	if err != nil {
		return err
	}
	e := statements[0].Value
	if len(statements) == 1 && len(statements[0].Targets) == 0 && e.Kind == lang.Index && e.Items[0].Kind == lang.Name {
		keys := e.Items[1:]
		if keys[0].Kind == lang.Tuple {
			keys = keys[0].Items
		}
		if !slices.ContainsFunc(keys, isComputed) {
			return nil
		}
	}
	return errors.New("it may have only integers, slices, ... and None, as in ::2,5:9")
}

func isComputed(e *lang.Expr) bool {
	if _, isBool := e.Value.(bool); isBool || e.Kind != lang.Literal && e.Kind != lang.Unary && e.Kind != lang.Slice {
		return true
	}
	return slices.ContainsFunc(e.Items, isComputed)
}

// direct reports whether reading band by band reads little more than the elements.
func (b *bands) direct() bool {
	const mostWaste = 8
	if len(b.plan.Stages) > 1 || b.stage.Node.Heavy {
		return false
	}
	grain, inBand := b.stage.Node.Grain, int64(1)
	for axis, n := range grain {
		inBand *= min(n, b.stage.Grid.Cell[axis])
	}
	return b.stage.Tasks() <= mostWaste || inBand*mostWaste >= grain.Size()
}

// copyToRows has a job write the slice as a tensor whose blocks are bands, and returns the plan of that.
func (s *Session) copyToRows(ctx context.Context, b *bands, name string) (*bands, error) {
	j, err := s.Start(ctx, Request{
		Program: b.spec.Program, Sources: map[string]string{"x": b.spec.Inputs["x"].Label},
		Outputs: []Destination{{Place: "@" + name}}, Chunk: b.stage.Grid.Cell,
	})
	if err == nil {
		_, err = s.Wait(ctx, j.ID)
	}
	if err != nil {
		return nil, err
	}
	m, err := s.lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	return planBands(name, m, "")
}

// bandReader returns a function that reads the next band into a buffer of the stream's own, so that a slow client holds
// no slot. After the last it returns none.
func (s *Session) bandReader(ctx context.Context, stream *Stream, b *bands, inputs *execute.Inputs) func() ([]byte, error) {
	var buffer []byte
	number := int64(-1)
	return func() (band []byte, err error) {
		if number++; number >= b.stage.Tasks() {
			return nil, nil
		} else if buffer == nil {
			size := b.stage.Grid.Cell.Size() * b.stage.Node.Size()
			release, err := s.service.reserve(ctx, size)
			if err != nil {
				return nil, err
			}
			buffer, stream.cleanups = make([]byte, size), append(stream.cleanups, release)
		}
		err = s.service.readers.Use(ctx, func(slot *execute.Slot) error {
			if slot.Memory == nil {
				slot.Memory, slot.Bounce = make([]byte, readerBudget), make([]byte, strided.BounceBytes)
			}
			task := &execute.Task{Plan: b.plan, Stage: b.stage, Number: number, Inputs: inputs, Slot: slot}
			return task.Compute(ctx, func(tile strided.Array) error {
				band = buffer[:tile.Len()*tile.Size]
				strided.Copy(strided.Dense(band, tile.Size, tile.Shape()), tile)
				return nil
			})
		})
		return band, err
	}
}
