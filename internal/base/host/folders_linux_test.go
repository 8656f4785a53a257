package host

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWholeWritesAndExchanges(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, MakeFolder(root+"/a/deep"))
	require.NoError(t, MakeFolder(root+"/b"))
	require.NoError(t, WriteWhole(root+"/b/file", root+"/b/temporary", make([]byte, 1<<20)))
	require.Error(t, WriteWhole(root+"/b/file", root+"/absent/temporary", nil))
	require.NoError(t, Exchange(root+"/a", root+"/b"))
	require.NoError(t, SyncTree(root))
	for folder, want := range map[string][]string{"/a": {"file"}, "/b": {"deep"}, "/absent": nil} {
		names, err := List(root + folder)
		require.NoError(t, err)
		require.Equal(t, want, names)
	}
	info, err := os.Stat(root + "/a/file")
	require.NoError(t, err)
	require.EqualValues(t, 1<<20, info.Size())
	require.Zero(t, Usage(root+"/absent"))
}

func TestDiskOf(t *testing.T) {
	disk, err := DiskOf(t.TempDir())
	require.NoError(t, err)
	require.Positive(t, disk.Free)
	_, err = DiskOf(t.TempDir() + "/absent")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestALockedFolderKeepsOthersOut(t *testing.T) {
	folder := t.TempDir()
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	unlock, err := LockFolder(impatient, folder)
	require.NoError(t, err)
	_, err = LockFolder(impatient, folder)
	require.ErrorIs(t, err, context.Canceled)
	unlock()
	unlock, err = LockFolder(impatient, folder)
	require.NoError(t, err)
	unlock()
}
