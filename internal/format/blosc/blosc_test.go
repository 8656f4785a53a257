package blosc

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

// shuffle sorts the bytes of elements into planes, or else their bits.
func shuffle(data []byte, element int, flag byte) []byte {
	count, out := len(data)/element, slices.Clone(data)
	if flag == 0 || flag == bitShuffled && count%8 != 0 {
		return out
	}
	clear(out[:count*element])
	for i, b := range data[:count*element] {
		if flag == byteShuffled {
			out[i%element*count+i/element] = b
			continue
		}
		for bit := range 8 {
			at := (i%element*8+bit)*count + i/element
			out[at/8] |= b >> bit & 1 << (at % 8)
		}
	}
	return out
}

// encode returns a chunk in which each block is one stream.
func encode(data []byte, element, block int, flags byte, compress func([]byte) []byte) []byte {
	var offsets, blocks []byte
	start := headerBytes + 4*((len(data)+block-1)/block)
	for part := range slices.Chunk(data, block) {
		stream := shuffle(part, element, flags&(byteShuffled|bitShuffled))
		if packed := compress(stream); len(packed) > 0 && len(packed) < len(stream) {
			stream = packed
		}
		offsets = binary.LittleEndian.AppendUint32(offsets, uint32(start+len(blocks)))
		blocks = append(binary.LittleEndian.AppendUint32(blocks, uint32(len(stream))), stream...)
	}
	header := []byte{2, 1, flags | unsplit, byte(element)}
	for _, n := range []int{len(data), block, start + len(blocks)} {
		header = binary.LittleEndian.AppendUint32(header, uint32(n))
	}
	return slices.Concat(header, offsets, blocks)
}

func open(chunk []byte) (io.Reader, error) {
	return NewReader(io.NewSectionReader(bytes.NewReader(chunk), 0, int64(len(chunk))))
}

func TestEveryShuffleAndSizeOfElement(t *testing.T) {
	random, data := rand.New(rand.NewPCG(1, 2)), make([]byte, 1000)
	for i := range data {
		data[i] = byte(random.Int())
	}
	data = append(bytes.Repeat(data[:48], 100), data...)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	for codec, compress := range map[byte]func([]byte) []byte{
		1: func(src []byte) []byte {
			dst := make([]byte, len(src))
			n, _ := lz4.CompressBlock(src, dst, nil)
			return dst[:n]
		},
		2: func(src []byte) []byte { return snappy.Encode(nil, src) },
		4: func(src []byte) []byte { return encoder.EncodeAll(src, nil) },
	} {
		for _, flag := range []byte{0, byteShuffled, bitShuffled} {
			for _, element := range []int{1, 2, 3, 4, 8, 16} {
				r, err := open(encode(data, element, 1536, codec<<5|flag, compress))
				require.NoError(t, err)
				require.NoError(t, iotest.TestReader(r, data), "codec %d, shuffle %d, element %d", codec, flag, element)
			}
		}
	}
}

func TestBloscLZ(t *testing.T) {
	// Three literals, a match of six at a distance of three, and one literal.
	src, dst := []byte{2, 'a', 'b', 'c', 4 << 5, 2, 0, 'd'}, make([]byte, 10)
	require.NoError(t, decompress(0, dst, src))
	require.Equal(t, "abcabcabcd", string(dst))
	require.Error(t, decompress(0, dst[:9], src))
	src[5] = 3
	require.Error(t, decompress(0, dst, src), "the match starts before the block")
}

func TestEveryTruncationIsAnError(t *testing.T) {
	chunk := encode(make([]byte, 600), 4, 256, 2<<5|byteShuffled, func(src []byte) []byte { return snappy.Encode(nil, src) })
	for length := range chunk {
		cut := slices.Clone(chunk[:length])
		if length >= headerBytes {
			binary.LittleEndian.PutUint32(cut[12:], uint32(length))
		}
		r, err := open(cut)
		if err == nil {
			_, err = io.ReadAll(r)
		}
		require.ErrorIs(t, err, errCorrupt, "cut to %d bytes", length)
	}
}
