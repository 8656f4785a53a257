package zarr

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"outcore/internal/format"
	"outcore/internal/format/blosc"
)

// decompressors undo Zarr's codecs from bytes to bytes. Their input is an *io.SectionReader where it can be.
var decompressors = map[string]func(io.Reader) (io.Reader, error){
	"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(inBulk(r)) },
	"zlib": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(inBulk(r)) },
	"bz2":  func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(inBulk(r)), nil },
	"zstd": func(r io.Reader) (io.Reader, error) { return format.NewZstdReader(inBulk(r)) },

	"blosc": atRandom(blosc.NewReader), "crc32c": atRandom(checkCRC), "lz4": atRandom(newLZ4Reader),
}

func inBulk(r io.Reader) io.Reader {
	if section, ok := r.(*io.SectionReader); ok {
		return format.Buffered(section)
	}
	return r
}

// maxHeld is the most bytes that a codec may hold, beyond the task's own memory.
const maxHeld = 16 << 20

// atRandom gives a codec its input as a section, which takes holding it if another codec has made it.
func atRandom(open func(*io.SectionReader) (io.Reader, error)) func(io.Reader) (io.Reader, error) {
	return func(r io.Reader) (io.Reader, error) {
		if section, ok := r.(*io.SectionReader); ok {
			return open(section)
		}
		data, err := io.ReadAll(io.LimitReader(r, maxHeld+1))
		if len(data) > maxHeld {
			err = fmt.Errorf("it expands past the %d bytes that can pass between two codecs", maxHeld)
		}
		if err != nil {
			return nil, err
		}
		return open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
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
	data := make([]byte, max(min(section.Size(), maxHeld), 4))
	if err := format.ReadExactly(section, data); err != nil {
		return nil, err
	} else if length := binary.LittleEndian.Uint32(data); length > maxHeld || section.Size() > maxHeld {
		return nil, fmt.Errorf("an lz4 chunk of %d bytes is above the limit of %d", length, maxHeld)
	}
	out := make([]byte, binary.LittleEndian.Uint32(data))
	n, err := lz4.UncompressBlock(data[4:], out)
	return bytes.NewReader(out[:n]), err
}
