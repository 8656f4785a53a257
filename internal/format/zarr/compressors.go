package zarr

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/pierrec/lz4/v4"

	"outcore/internal/format"
)

// filters undo Zarr's codecs from bytes to bytes.
var filters = map[string]format.Filter{
	"gzip": format.Gzip, "zlib": format.Zlib, "bz2": format.Bzip2, "zstd": format.Zstd, "blosc": format.Blosc,

	"crc32c": {Stream: format.AtRandom(checkCRC), Encoded: func(size int64) int64 { return size + 4 }},
	"lz4":    {Stream: format.AtRandom(newLZ4Reader)},
}

func checkCRC(section *io.SectionReader) (io.Reader, error) {
	length, hash, want := max(section.Size()-4, 0), crc32.New(crc32.MakeTable(crc32.Castagnoli)), make([]byte, 4)
	_, err := io.Copy(hash, format.Buffered(io.NewSectionReader(section, 0, length)))
	if err = errors.Join(err, format.ReadExactly(io.NewSectionReader(section, length, 4), want)); err == nil && hash.Sum32() != binary.LittleEndian.Uint32(want) {
		err = errors.New("it is damaged: its crc32c checksum is wrong")
	}
	return io.NewSectionReader(section, 0, length), err
}

// newLZ4Reader reads numcodecs' form: the length, and one block.
func newLZ4Reader(section *io.SectionReader) (io.Reader, error) {
	data := make([]byte, max(min(section.Size(), format.MaxHeld), 4))
	if err := format.ReadExactly(section, data); err != nil {
		return nil, err
	} else if length := binary.LittleEndian.Uint32(data); length > format.MaxHeld || section.Size() > format.MaxHeld {
		return nil, fmt.Errorf("an lz4 chunk of %d bytes is above the limit of %d", length, format.MaxHeld)
	}
	out := make([]byte, binary.LittleEndian.Uint32(data))
	n, err := lz4.UncompressBlock(data[4:], out)
	return bytes.NewReader(out[:n]), err
}
