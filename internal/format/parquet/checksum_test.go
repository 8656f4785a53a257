package parquet_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"outcore/internal/exec/strided"
)

func TestAFlippedBitInAPageIsAnError(t *testing.T) {
	integers, floats, halves := make([]int32, 300), make([]float32, 300), make([]float16.Float16, 300)
	for i := range integers {
		integers[i], floats[i], halves[i] = int32(i%70), float32(i%70), float16.Fromfloat32(float32(i%70))
	}
	for _, name := range []string{"testdata/checksums-1.parquet", "testdata/checksums-2.parquet"} {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		for column, want := range [][]byte{strided.BytesOf(integers), strided.BytesOf(floats), strided.BytesOf(halves)} {
			requireReads(t, want, data, column)
			caught, wrong := 0, []int{}
			for at := range len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:])) { // a footer has no checksum
				data[at] ^= 0x10
				got, err := read(data, column)
				if data[at] ^= 0x10; err != nil && strings.Contains(err.Error(), "wrong checksum") {
					caught++
				} else if err == nil && !bytes.Equal(got, want) {
					wrong = append(wrong, at)
				}
			}
			require.Greater(t, caught, 100, "%s, column %d", name, column)
			require.Empty(t, wrong, "%s, column %d", name, column)
		}
	}
}
