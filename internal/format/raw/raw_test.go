package raw

import (
	"strings"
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

func TestALengthComesFromTheSizeAndAHeaderIsSkipped(t *testing.T) {
	path, x := t.TempDir()+"/x.dat", files.Counting(chunk.Uint16, 0, 12)
	require.NoError(t, files.Write(t, path+":uint16", files.Counting(chunk.Uint16, 0, 3, 4)))
	files.Require(t, path+":uint16", x)
	files.Require(t, path+":u2[2,-1,3]", files.Counting(chunk.Uint16, 0, 2, 2, 3))
	files.Require(t, path+":u2[-1, 5]+4", files.Counting(chunk.Uint16, 2, 2, 5))
	files.Require(t, path+":u2[]+22", files.Counting(chunk.Uint16, 11))
	files.Require(t, path+":u2+24", files.Counting(chunk.Uint16, 0, 0))
	for key, message := range map[string]string{
		"u2[-1,5]": "no multiple of the 10 bytes", "u2+1": "23 bytes after its header", "u2+25": "a header of 25 bytes", "u2[-1,-1]": "only one",
		"u2[-1,0]": "no multiple", "u2[-2]": "needs its dtype", "u2[5]+4": "is 10 bytes", "u2+99999999999999999999": "overflows",
	} {
		_, err := files.Read(t, path+":"+key)
		require.ErrorContains(t, err, message)
	}
	require.ErrorContains(t, files.Write(t, path+":u2+2", x), "leave out")
	require.ErrorContains(t, files.Write(t, path+":u2[-1,2]", x), "leave out")
}

func TestTheDataOfAFITSFileMayBePadded(t *testing.T) {
	path, x := t.TempDir()+"/x.raw", files.Counting(chunk.Uint8, 0, 10, 10)
	files.Put(t, path, strings.Repeat(" ", fitsBlock)+string(x.Data)+strings.Repeat("\x00", fitsBlock-100))
	files.Require(t, path+":u1[10,10]+2880", x)
}
