package zarr

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"

	"github.com/pierrec/lz4/v4"

	"outcore/internal/format"
)

// decompressors undo Zarr's compressors.
var decompressors = map[string]format.Filter{
	"gzip": format.Gzip, "zlib": format.Zlib, "bz2": format.Bzip2, "zstd": format.Zstd, "blosc": format.Blosc,
	"lz4": {Stream: format.AtRandom(newLZ4Reader)},
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// byteFilter returns the filter that undoes a codec from bytes to bytes, which hold elements of some size.
func byteFilter(name string, s filterSettings, elementSize int64) (_ format.Filter, known bool) {
	switch name {
	case "shuffle":
		if s.ElementSize != nil {
			return format.Shuffle(*s.ElementSize), true
		}
		return format.Shuffle(int(elementSize)), true
	case "crc32c":
		return checksum(name, s.Location == "start", func() hash.Hash32 { return crc32.New(castagnoli) }), true
	case "crc32":
		return checksum(name, s.Location != "end", crc32.NewIEEE), true
	case "adler32":
		return checksum(name, s.Location != "end", adler32.New), true
	}
	filter, known := decompressors[name]
	return filter, known
}

// checksum returns the filter that checks and removes four bytes at the start or the end.
func checksum(name string, atStart bool, newHash func() hash.Hash32) format.Filter {
	return format.Filter{Encoded: func(size int64) int64 { return size + 4 }, Stream: format.AtRandom(func(section *io.SectionReader) (io.Reader, error) {
		length, sum, want := max(section.Size()-4, 0), newHash(), make([]byte, 4)
		dataAt, sumAt := int64(0), length
		if atStart {
			dataAt, sumAt = 4, 0
		}
		_, err := io.Copy(sum, format.Buffered(io.NewSectionReader(section, dataAt, length)))
		if err = errors.Join(err, format.ReadExactly(io.NewSectionReader(section, sumAt, 4), want)); err == nil && sum.Sum32() != binary.LittleEndian.Uint32(want) {
			err = fmt.Errorf("it is damaged: its %s checksum is wrong", name)
		}
		return io.NewSectionReader(section, dataAt, length), err
	})}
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
