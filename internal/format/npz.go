package format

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
)

func init() { codecs[".npz"] = codec{open: fromFile(openNPZ)} }

func openNPZ(f *file, key string) (Source, error) {
	archive, err := zip.NewReader(f, f.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, fmt.Errorf("it is not an .npz file, or is truncated: %w", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var keys []string
	var members []*zip.File
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ".npy"); ok {
			keys, members = append(keys, name), append(members, member)
		}
	}
	return choose(key, keys, func(i int) (Source, error) {
		member, size := members[i], int64(min(members[i].UncompressedSize64, 1<<62))
		start, err := member.DataOffset()
		if err == nil {
			_, err = f.section(start, int64(member.CompressedSize64))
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
		a, err := readNPY(stream, size)
		if member.Method == zip.Store {
			a.offset += start
			return dense{f, a}, err
		}
		a.layout.Packed = true
		return deflated{f, a, packed{member, size, func(context.Context) (io.Reader, error) { return member.Open() }}}, err
	})
}

// deflated is a compressed member of an .npz file.
type deflated struct {
	*file
	array
	member packed
}

func (d deflated) Layout() exec.Layout { return d.layout }

func (d deflated) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	from, err := w.unpack(ctx, d.member)
	if err != nil {
		return err
	}
	return d.read(from, r, dst, w.Bounce)
}
