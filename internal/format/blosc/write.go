package blosc

import (
	"encoding/binary"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// Compressor is the number by which a header names one.
type Compressor byte

// The compressors that are written.
const (
	LZ4  Compressor = 1
	Zstd Compressor = 4
)

// writtenBlock is the size of the blocks that are written, which is a multiple of every element's.
const writtenBlock = 256 << 10

// Append appends a chunk that holds some elements, with their bytes shuffled. The function appends a compressed block.
func Append(dst, data []byte, element int, c Compressor, compress func(dst, block []byte) []byte) []byte {
	start, blockSize := len(dst), max(min(len(data), writtenBlock), 1)
	dst = append(dst, 2, 1, byte(c)<<5|unsplit|byteShuffled, byte(element))
	dst = append(dst, make([]byte, headerBytes-4+4*((len(data)+blockSize-1)/blockSize))...)
	put := func(at, number int) { binary.LittleEndian.PutUint32(dst[at:], uint32(number)) }
	mixed := make([]byte, blockSize)
	for i, block := range slices.Collect(slices.Chunk(data, blockSize)) {
		at := len(dst)
		shuffleBytes(mixed[:len(block)], block, element)
		if dst = compress(append(dst, 0, 0, 0, 0), mixed[:len(block)]); len(dst)-at-4 >= len(block) {
			dst = append(dst[:at+4], mixed[:len(block)]...) // a stream as long as its block is taken as it is
		}
		put(at, len(dst)-at-4)
		put(start+headerBytes+4*i, at-start)
	}
	if len(dst)-start > headerBytes+len(data) {
		dst = append(dst[:start+headerBytes], data...)
		dst[start+2] |= stored
	}
	put(start+4, len(data))
	put(start+8, blockSize)
	put(start+12, len(dst)-start)
	return dst
}

// AppendLZ4 appends a block in LZ4.
func AppendLZ4(dst, block []byte) []byte {
	dst = slices.Grow(dst, lz4.CompressBlockBound(len(block)))
	n, _ := lz4.CompressBlock(block, dst[len(dst):cap(dst)], nil) // with that much room it succeeds
	return dst[:len(dst)+n]
}

// shuffleBytes is the inverse of UnshuffleBytes.
func shuffleBytes(dst, src []byte, element int) {
	count := len(src) / element
	for b := range element {
		plane := dst[b*count:][:count]
		for i := range plane {
			plane[i] = src[i*element+b]
		}
	}
	copy(dst[count*element:], src[count*element:])
}
