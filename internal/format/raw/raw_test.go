package raw

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/testkit/files"
)

func TestTheKeyHasToDescribeTheFile(t *testing.T) {
	path, x := t.TempDir()+"/x.bin", files.Counting(chunk.Uint16, 1, 1, 2)
	require.NoError(t, files.Write(t, path, x))
	require.Equal(t, "\x01\x00\x02\x00", files.Get(t, path))
	files.Require(t, path+":uint16[1, 2]", x)
	files.Require(t, path+":>u2[2]", files.Tensor{DType: chunk.Uint16, Shape: chunk.Shape{2}, Data: []byte{0, 1, 0, 2}})
	for key, message := range map[string]string{"": "needs its dtype", ":u2[3]": "has 4 bytes", ":u2[1]": "has 4 bytes", ":u2[99999999999999999999]": "overflows"} {
		_, err := files.Read(t, path+key)
		require.ErrorContains(t, err, message)
	}
	require.NoError(t, files.Write(t, path+":u2[1,2]", x))
	require.ErrorContains(t, files.Write(t, path+":>u2[1,2]", x), "leave out")
}
