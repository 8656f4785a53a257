package zarr

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

// Most of zstd's time goes to the search for repeats, and measured data has few: what it saves there comes from the
// Huffman coding of bytes. So such a chunk is written as a frame whose blocks are only that (RFC 8878, 3.1.1.3.1),
// which is also faster to read. The choice depends on the chunk alone, so a task that runs again writes the same bytes.

const (
	blockBytes  = 128 << 10
	sampleBytes = 32 << 10
)

// compressor makes zstd frames with checksums. It is not safe for concurrent use.
type compressor struct {
	full    *zstd.Encoder
	huffman huff0.Scratch
	anchors [1 << 12]uint64
}

var compressors = sync.Pool{New: func() any {
	return &compressor{full: newZstdEncoder(zstd.SpeedFastest), huffman: huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 6}}
}}

func newZstdEncoder(level zstd.EncoderLevel) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), // the options are valid
		zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
	return encoder
}

// compress appends a frame to dst, which is empty. Of the chunk's bytes, padding are zeros beyond the array's edge.
func (c *compressor) compress(dst, chunk []byte, padding int) []byte {
	if len(chunk) < 4*sampleBytes || padding > len(chunk)/3 || c.repeated(chunk) > padding+len(chunk)/32 {
		return c.full.EncodeAll(chunk, dst)
	}
	sample := chunk[len(chunk)/2:][:sampleBytes] // for repeats that are too short to have been seen
	searched, coded := len(c.full.EncodeAll(sample, dst)), len(c.code(dst, sample))
	if coded > searched+searched/16+padding*sampleBytes/len(chunk)/2 {
		return c.full.EncodeAll(chunk, dst)
	}
	return c.code(dst, chunk)
}

// repeated estimates how many bytes repeat earlier ones, eight at a time. Besides runs, it follows the one word in
// spacing whose hash starts with zeros: if such a word comes again, it is picked again.
func (c *compressor) repeated(data []byte) (bytes int) {
	const spacing, golden = 256, 0x9e3779b97f4a7c15
	clear(c.anchors[:])
	var previous uint64
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		if word == previous {
			bytes += 8
		} else if hash := (word + 1) * golden; hash < 1<<64/spacing {
			anchor := &c.anchors[hash>>40%uint64(len(c.anchors))]
			pair := word + previous*golden // one word alone often comes again by chance
			if *anchor == pair {
				bytes += 8 * spacing
			}
			*anchor = pair
		}
		previous = word
	}
	return bytes
}

// code appends a frame that refers to no earlier byte.
func (c *compressor) code(dst, data []byte) []byte {
	const magic, hasSizeAndChecksum, windowOfOneBlock = 0xfd2fb528, 2<<6 | 1<<2, 7 << 3
	dst = append(binary.LittleEndian.AppendUint32(dst, magic), hasSizeAndChecksum, windowOfOneBlock)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(data)))
	var checksum xxhash.Digest
	checksum.Reset()
	for len(data) > 0 {
		block := data[:min(len(data), blockBytes)]
		data = data[len(block):]
		dst = c.codeBlock(dst, block, len(data) == 0)
		_, _ = checksum.Write(block) // it cannot fail
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(checksum.Sum64()))
}

func (c *compressor) codeBlock(dst, block []byte, last bool) []byte {
	const raw, run, compressed = 0, 1, 2
	header := func(kind, size int) []byte {
		bits := kind<<1 | size<<3
		if last {
			bits |= 1
		}
		return append(dst, byte(bits), byte(bits>>8), byte(bits>>16))
	}
	if len(block) < 1024 {
		return append(header(raw, len(block)), block...)
	}
	coded, _, err := huff0.Compress4X(block, &c.huffman)
	if errors.Is(err, huff0.ErrUseRLE) {
		return append(header(run, len(block)), block[0])
	} else if err != nil { // it would not get smaller
		return append(header(raw, len(block)), block...)
	}
	const fourStreamsOf18Bits, literalsHeader, noSequences = 3 << 2, 5, 0
	literals := binary.LittleEndian.AppendUint64(nil, compressed|fourStreamsOf18Bits|uint64(len(block))<<4|uint64(len(coded))<<22)
	dst = append(header(compressed, literalsHeader+len(coded)+1), literals[:literalsHeader]...)
	return append(append(dst, coded...), noSequences)
}
