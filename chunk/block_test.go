package chunk

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/stretchr/testify/require"
)

func TestArrowReadsABlockOfEveryType(t *testing.T) {
	longest := append(slices.Repeat(Shape{1}, MaxRank-2), 3, 5)
	for d := Bool; d <= Complex128; d++ {
		elements := make([]byte, longest.Size()*d.Size())
		for i := range elements {
			elements[i] = byte(i + 1)
		}
		buf := make([]byte, len(elements)+BlockOverhead)
		body, length, err := FrameBlock(buf, d, longest)
		require.NoError(t, err)
		copy(buf[body:], elements)

		reader, err := ipc.NewReader(bytes.NewReader(buf[:length]))
		require.NoError(t, err)
		require.True(t, reader.Next())
		field := reader.Schema().Field(0)
		require.Equal(t, d.String(), field.Name)
		extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		require.Equal(t, "arrow.fixed_shape_tensor", extension)
		values := reader.Record().Column(0).(*array.FixedSizeList).ListValues()
		require.Equal(t, elements, values.Data().Buffers()[1].Bytes()[:len(elements)])
		require.False(t, reader.Next())
		require.NoError(t, reader.Err())
	}
}
