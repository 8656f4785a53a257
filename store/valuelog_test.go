package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"
)

const changed = "this version of badger keeps its value logs differently; bring valuelog.go and docs/format.md up to date"

const testLogBytes = 1 << 20

func openBadger(t *testing.T, folder string) *badger.DB {
	db, err := badger.Open(badgerOptions(folder, testLogBytes))
	require.NoError(t, err, changed)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func set(t *testing.T, db *badger.DB, n int64, value []byte) {
	require.NoError(t, db.Update(func(txn *badger.Txn) error { return txn.Set(key(n), value) }))
}

func valueOf(n int64, length int) []byte { return bytes.Repeat([]byte{byte(n + 1)}, length) }

// lengths have varints of one, two and three bytes.
var lengths = []int{valueThreshold + 1, 1000, 100000}

func TestBadgerLaysOutItsValueLogsAsTheStoreExpects(t *testing.T) {
	folder := t.TempDir()
	db := openBadger(t, folder)
	id, err := newestLog(folder)
	require.NoError(t, err, changed)
	require.Equal(t, 1, id, changed)
	var end int64
	for n, length := range lengths {
		set(t, db, int64(n), valueOf(int64(n), length))
		log, err := os.ReadFile(logPath(folder, id))
		require.NoError(t, err, changed)
		require.Len(t, log, 2*testLogBytes, changed)
		next, found, err := endOfEntries(bytes.NewReader(log))
		require.NoError(t, err)
		require.True(t, found && next > end+int64(length) && next <= end+int64(length)+entryOverhead, changed)
		require.True(t, bytes.HasSuffix(log[:next-4], valueOf(int64(n), length)), changed)
		require.Empty(t, bytes.Trim(log[next:], "\x00"), changed)
		end = next
	}
	set(t, db, 9, valueOf(9, testLogBytes))
	require.FileExists(t, logPath(folder, id+1), changed)
}

func TestBadgerGoesOnFromALogThatTheStoreHasEnded(t *testing.T) {
	folder, killed := t.TempDir(), t.TempDir()
	db := openBadger(t, folder)
	for n, length := range lengths {
		set(t, db, int64(n), valueOf(int64(n), length))
	}
	require.NoError(t, os.CopyFS(killed, os.DirFS(folder)))
	require.NoError(t, db.Close())
	require.NoError(t, readyToWrite(killed), changed)
	closed, err := os.ReadFile(logPath(folder, 1))
	require.NoError(t, err)
	ended, err := os.ReadFile(logPath(killed, 1))
	require.NoError(t, err)
	require.True(t, bytes.Equal(closed, ended), changed)

	s := &shard{db: openBadger(t, killed)}
	set(t, s.db, 9, valueOf(9, 1000))
	for n, length := range lengths {
		require.NoError(t, s.value(int64(n), func(value []byte) error {
			require.True(t, bytes.Equal(valueOf(int64(n), length), value), changed)
			return nil
		}), changed)
	}
}

// A value that was a copy on the heap would be zeroed by evicting its pages.
func TestBadgerHandsOutValuesFromItsMapping(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("mappings are looked up, and pages evicted, only on Linux")
	}
	folder := filepath.Join(t.TempDir(), "version", "0")
	s := &shard{db: openBadger(t, folder), logs: valueLogs{folder: folder}}
	defer s.logs.close()
	for n, length := range lengths {
		set(t, s.db, int64(n), valueOf(int64(n), length))
		require.NoError(t, s.value(int64(n), func(value []byte) error {
			from, inFile, err := s.logs.locate(value)
			require.NoError(t, err)
			require.True(t, inFile, changed)
			read, err := io.ReadAll(io.NewSectionReader(from, 0, int64(length)))
			require.True(t, bytes.Equal(valueOf(int64(n), length), read), changed)
			return err
		}))
	}
}
