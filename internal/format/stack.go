package format

import (
	"context"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// Image is a Source that may be one slice of a volume.
type Image interface {
	Source
	Prefetcher
	// IsSlice reports whether it is a single image, which a pattern gives a new first axis.
	IsSlice() bool
}

// stackSlices gives single images a new first axis, unless they have as many axes as the stacks that are beside them.
func stackSlices(parts []Source) []Source {
	isSlice := func(part Source) bool { image, ok := part.(Image); return ok && image.IsSlice() }
	rank := -1
	if i := slices.IndexFunc(parts, func(part Source) bool { return !isSlice(part) }); i >= 0 {
		rank = len(parts[i].Layout().Shape)
	}
	parts = slices.Clone(parts)
	for i, part := range parts {
		if isSlice(part) && len(part.Layout().Shape) != rank {
			parts[i] = stacked{part.(Image)}
		}
	}
	return parts
}

// stacked is an image, which is in C order, with a first axis of length 1.
type stacked struct{ Image }

func (s stacked) Layout() exec.Layout {
	l := s.Image.Layout()
	if l.Shape = slices.Concat(chunk.Shape{1}, l.Shape); l.Cell != nil {
		l.Cell = slices.Concat(chunk.Shape{1}, l.Cell)
	}
	return l
}

func (s stacked) Description() Description {
	d := Describe(s.Image)
	if d.Dimensions != nil {
		d.Dimensions = slices.Concat([]string{""}, d.Dimensions)
	}
	return d
}

func (s stacked) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	dst.Axes = dst.Axes[1:]
	return s.Image.Read(ctx, r[1:], dst, w)
}

func (s stacked) Warm(ctx context.Context, r chunk.Region) { s.Image.Warm(ctx, r[1:]) }

func (s stacked) Expect(r chunk.Region, w *Workspace) { s.Image.Expect(r[1:], w) }
