package host_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"outcore/internal/base/host"
)

func TestReadingAheadFillsThePageCacheAndSurvivesTheEndOfTheFile(t *testing.T) {
	const size = 9 << 20
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, host.WriteWhole(path, path+".new", make([]byte, size)))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	if host.DropFromCache(file); cachedBytes(file) != 0 {
		t.Skip("the temporary folder's filesystem does not tell what it has cached")
	}
	host.ReadAhead(file, 4<<20, 100<<20)
	host.ReadAhead(file, 1<<20, 8<<10)
	require.Eventually(t, func() bool { return cachedBytes(file) >= 5<<20+8<<10 }, time.Minute, time.Millisecond)
	require.True(t, host.IsCached(file, 5<<20))
}

func cachedBytes(file *os.File) int {
	var counts unix.Cachestat_t
	if unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &counts, 0) != nil {
		return -1
	}
	return int(counts.Cache) * os.Getpagesize()
}

func TestReleasedMemoryIsZeroedOnlyInWholePages(t *testing.T) {
	page := os.Getpagesize()
	memory, err := host.Allocate(int64(3 * page))
	require.NoError(t, err)
	defer host.Free(memory)
	ones := bytes.Repeat([]byte{1}, page)
	for i := range 3 {
		copy(memory[i*page:], ones)
	}
	host.Release(memory[1 : 3*page-1])
	require.Equal(t, bytes.Join([][]byte{ones, make([]byte, page), ones}, nil), memory)
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a", "b")
	require.NoError(t, host.MakeFolder(folder))
	path := filepath.Join(folder, "file")
	require.NoError(t, host.WriteWhole(path, path+".new", []byte("old")))
	require.Error(t, host.WriteWhole(path, filepath.Join(folder, "missing", "new"), []byte("new")))
	names, err := host.List(folder)
	require.NoError(t, err)
	require.Equal(t, []string{"file"}, names)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(data))
}
