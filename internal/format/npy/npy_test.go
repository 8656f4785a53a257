package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/files"
)

func withHeader(header, elements string) string {
	return magic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + elements
}

func TestWhatIsWrittenIsAlignedAndReadBack(t *testing.T) {
	path := t.TempDir() + "/x.npy"
	for _, x := range []files.Tensor{files.Counting(chunk.Bool, 0), files.Counting(chunk.Complex64, 0, 2, 3), files.Counting(chunk.Uint16, 0, 0, 3)} {
		require.NoError(t, files.Write(t, path, x))
		files.Require(t, path, x)
		require.Zero(t, (len(files.Get(t, path))-len(x.Data))%64)
	}
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.BFloat16, 0)), "no bfloat16")
	require.ErrorIs(t, files.Write(t, path+":key", files.Counting(chunk.Int8, 0)), errNoKeys)
}

func TestHeaders(t *testing.T) {
	path := t.TempDir() + "/x.npy"
	files.Put(t, path, withHeader(`{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 2L)}`, "\x00\x01\x00\x02\x00\x03\x00\x04"))
	files.Require(t, path, files.Tensor{DType: chunk.Int16, Shape: chunk.Shape{2, 2}, Data: strided.BytesOf([]int16{1, 3, 2, 4})})
	for header, message := range map[string]string{
		`{'descr': '<U3', 'fortran_order': False, 'shape': ()}`:          "strings",
		`{'descr': [('a', '<i2')], 'fortran_order': False, 'shape': ()}`: "structured records",
		`{'descr': '<i2', 'fortran_order': False, 'shape': (9,)}`:        "truncated",
		`{'descr': '<i2', 'shape': ()}`:                                  "not valid",
	} {
		files.Put(t, path, withHeader(header, "\x00\x00"))
		_, err := files.Read(t, path)
		require.ErrorContains(t, err, message)
	}
}

func TestArchives(t *testing.T) {
	folder, x := t.TempDir(), files.Counting(chunk.Int32, 0, 40, 50)
	require.NoError(t, files.Write(t, folder+"/x.npy", x))
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, method := range map[string]uint16{"stored.npy": zip.Store, "deflated.npy": zip.Deflate} {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		require.NoError(t, err)
		_, err = member.Write([]byte(files.Get(t, folder+"/x.npy")))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	files.Put(t, folder+"/x.npz", out.String())
	require.False(t, files.Require(t, folder+"/x.npz:stored", x).Packed)
	require.True(t, files.Require(t, folder+"/x.npz:deflated", x).Packed)
	_, err := files.Read(t, folder+"/x.npz")
	require.ErrorContains(t, err, "pick one")
}

func TestAKeyIsWrittenBesideTheOtherMembers(t *testing.T) {
	path, x, y := t.TempDir()+"/x.npz", files.Counting(chunk.Int16, 0, 2, 3), files.Counting(chunk.Float64, 5)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, member := range [][2]string{{"old.npy", "replaced"}, {"notes/", ""}, {"kept.npy", string(Header(x.DType, x.Shape)) + string(x.Data)}} {
		w, err := archive.Create(member[0])
		require.NoError(t, err)
		_, err = w.Write([]byte(member[1]))
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(archive.SetComment("mine"), archive.Close()))
	files.Put(t, path, out.String())
	require.NoError(t, files.WriteAll(t, map[string]files.Tensor{path + ":old": y, path + ":new/é": x}))
	for key, want := range map[string]files.Tensor{"old": y, "kept": x, "new/é": x} {
		files.Require(t, path+":"+key, want)
	}
	merged, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer merged.Close()
	var names []string
	for _, member := range merged.File {
		r, err := member.Open()
		require.NoError(t, err)
		_, err = io.ReadAll(r) // which checks the checksum
		require.NoError(t, err)
		names = append(names, member.Name)
	}
	require.Equal(t, []string{"old.npy", "notes/", "kept.npy", "new/é.npy"}, names)
	require.Equal(t, "mine", merged.Comment)
	require.Equal(t, zip.Deflate, merged.File[2].Method)

	require.NoError(t, files.Write(t, path, y))
	files.Require(t, path+":arr_0", y)
	files.Require(t, path, y)
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.BFloat16, 0)), "bfloat16")
	files.Put(t, path, "no archive")
	require.ErrorContains(t, files.Write(t, path+":x", x), "not an .npz file")
}
