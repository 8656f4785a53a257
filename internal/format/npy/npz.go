package npy

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

func init() {
	codec := format.InFile(indexArchive)
	codec.Frame, codec.Merge, codec.Convert = frameMember, mergeArchive, convertMember
	format.Register(codec, ".npz")
}

func openArchive(f *format.File) (*zip.Reader, error) {
	archive, err := zip.NewReader(f, f.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, fmt.Errorf("it is not an .npz file, or is truncated: %w", err)
	}
	return archive, nil
}

func indexArchive(f *format.File) (*format.Container, error) {
	archive, err := openArchive(f)
	if err != nil {
		return nil, err
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var keys []string
	var members []*zip.File
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ending); ok {
			keys, members = append(keys, name), append(members, member)
		}
	}
	open := func(i int) (format.Source, error) {
		member, size := members[i], int64(min(members[i].UncompressedSize64, 1<<62))
		start, err := member.DataOffset()
		if err == nil {
			_, err = f.Section(start, int64(member.CompressedSize64))
		}
		if err != nil {
			return nil, err
		}
		const greatestRatio = 1032
		if member.Method == zip.Store && size > int64(member.CompressedSize64) || size/greatestRatio > int64(member.CompressedSize64) {
			return nil, errors.New("it claims more bytes than the file holds")
		}
		stream, err := member.Open()
		if err != nil {
			return nil, err
		}
		a, err := readHeader(stream, size)
		if member.Method == zip.Store {
			a.Offset += start
			return format.Dense{File: f, Array: a}, err
		}
		a.Stored.Packed = true
		return deflated{f, a, format.Packed{Key: member, Size: size, Open: func(context.Context) (io.Reader, error) { return member.Open() }}}, err
	}
	return &format.Container{Keys: keys, Open: open}, nil
}

// deflated is a compressed member of an .npz file.
type deflated struct {
	*format.File
	format.Array
	member format.Packed
}

func (d deflated) Layout() exec.Layout { return d.Stored }

func (d deflated) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *format.Workspace) error {
	from, err := w.Unpack(ctx, d.member)
	if err != nil {
		return err
	}
	return d.ReadRegion(from, r, dst, w.Bounce)
}
