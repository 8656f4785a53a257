// Package files writes and reads whole tensors through package format, for the tests of each format.
package files

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// Tensor is elements in C order.
type Tensor struct {
	DType chunk.DType
	Shape chunk.Shape
	Data  []byte
}

// Counting returns a tensor whose elements count up from first.
func Counting(d chunk.DType, first int64, shape ...int64) Tensor {
	x := Tensor{d, append(chunk.Shape{}, shape...), []byte{}}
	for i := range x.Shape.Size() {
		x.Data = append(x.Data, convert.To(d, chunk.Int64, first+i)...)
	}
	return x
}

// Draft settles a destination for a tensor, in chunks of two along each axis.
func Draft(t testing.TB, job, place string, x Tensor) (format.Draft, error) {
	address, err := format.Parse(place)
	if address.Uploads() {
		address.Staging = t.TempDir()
	}
	if err == nil {
		err = address.Writable(t.Context())
	}
	cell := strided.Ones(len(x.Shape))
	for axis := range cell {
		cell[axis] = 2
	}
	return format.Draft{Address: address, Job: job, DType: x.DType, Shape: x.Shape, Chunk: cell}, err
}

// Fill writes a draft's elements, and leaves it ready to be published.
func Fill(t testing.TB, d format.Draft, x Tensor) {
	t.Helper()
	sink, err := d.Create(t.Context())
	require.NoError(t, err)
	if len(x.Data) > 0 {
		scratch := make([]byte, 4*(int64(len(x.Data))+d.Chunk.Size()*x.DType.Size()))
		err = sink.Write(t.Context(), chunk.Whole(x.Shape), strided.Dense(x.Data, x.DType.Size(), x.Shape), scratch)
	}
	require.NoError(t, errors.Join(err, sink.Sync(), sink.Close()))
}

// Write writes a tensor as a job would, and returns why it is refused, if it is.
func Write(t testing.TB, place string, x Tensor) error {
	t.Helper()
	return WriteAll(t, map[string]Tensor{place: x})
}

// WriteAll writes several tensors as one job, in the order of their places.
func WriteAll(t testing.TB, tensors map[string]Tensor) error {
	t.Helper()
	var drafts []format.Draft
	places := slices.Sorted(maps.Keys(tensors))
	for i, place := range places {
		d, err := Draft(t, "job", place, tensors[place])
		if err != nil {
			return err
		}
		d.Ordinal = i
		drafts = append(drafts, d)
	}
	if _, err := format.Check(t.Context(), drafts); err != nil {
		return err
	}
	for i, d := range drafts {
		Fill(t, d, tensors[places[i]])
	}
	return format.Publish(t.Context(), drafts...)
}

// Open opens a source until the test ends.
func Open(t testing.TB, place string) (format.Source, error) {
	address, err := format.Parse(place)
	if err != nil {
		return nil, err
	}
	source, err := format.Open(t.Context(), address)
	if err == nil {
		t.Cleanup(func() { _ = source.Close() })
	}
	return source, err
}

// Read reads all of a source.
func Read(t testing.TB, place string) (Tensor, error) {
	source, err := Open(t, place)
	if err != nil {
		return Tensor{}, err
	}
	return ReadAll(t, source)
}

// ReadAll reads all of an open source.
func ReadAll(t testing.TB, source format.Source) (x Tensor, err error) {
	l := source.Layout()
	x = Tensor{l.DType, append(chunk.Shape{}, l.Shape...), make([]byte, l.Shape.Size()*l.DType.Size())}
	w := format.Workspace{Bounce: make([]byte, strided.BounceBytes)}
	if w.Reset(make([]byte, 1<<20)); len(x.Data) > 0 {
		err = source.Read(t.Context(), chunk.Whole(l.Shape), strided.Dense(x.Data, l.DType.Size(), l.Shape), &w)
	}
	return x, err
}

// Require checks that a source holds a tensor, and returns its layout.
func Require(t testing.TB, place string, want Tensor) exec.Layout {
	t.Helper()
	source, err := Open(t, place)
	require.NoError(t, err)
	got, err := ReadAll(t, source)
	require.NoError(t, err)
	require.Equal(t, want, got, place)
	return source.Layout()
}

// Put writes a file, and makes its folder.
func Put(t testing.TB, path, contents string) {
	t.Helper()
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(contents), 0o666)))
}

// Get returns a file's contents.
func Get(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
