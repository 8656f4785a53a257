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

	"outcore/chunk"
)

const changed = "this version of badger keeps its value logs differently; bring valuelog.go and docs/format.md up to date"

func openBadger(t *testing.T, options badger.Options) *badger.DB {
	db, err := badger.Open(options)
	require.NoError(t, err, changed)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func valueOf(n int64, length int) []byte { return bytes.Repeat([]byte{byte(n + 1)}, length) }

// lengths have varints of one, two and three bytes.
var lengths = []int{valueThreshold + 1, 1000, 100000}

// manifestOf describes some blocks of a size, in one shard.
func manifestOf(blocks, bytes int64) *Manifest {
	m := NewManifest("version", chunk.Uint8, chunk.Shape{blocks * bytes}, chunk.Shape{bytes}, chunk.Shape{bytes})
	m.Shards = 1
	return &m
}

// writtenByBadger returns the folder of a database that has a value of each length, and is still open.
func writtenByBadger(t *testing.T) (string, *badger.DB) {
	folder := filepath.Join(t.TempDir(), "version", "0")
	db := openBadger(t, badgerOptions(folder))
	require.NoError(t, db.Update(func(txn *badger.Txn) error {
		for n, length := range lengths {
			require.NoError(t, txn.Set(key(int64(n)), valueOf(int64(n), length)))
		}
		return nil
	}))
	return folder, db
}

func writtenByTheStore(t *testing.T) string {
	folder := filepath.Join(t.TempDir(), "version", "0")
	w, err := openWriter(folder, manifestOf(10, 1))
	require.NoError(t, err)
	for n, length := range lengths {
		require.NoError(t, w.put(int64(n), valueOf(int64(n), length)))
	}
	require.NoError(t, w.close())
	return folder
}

func requireValues(t *testing.T, db *badger.DB) {
	for n, length := range lengths {
		require.NoError(t, (&shard{db: db}).value(int64(n), func(value []byte) error {
			require.True(t, bytes.Equal(valueOf(int64(n), length), value), changed)
			return nil
		}), changed)
	}
}

func TestTheStoreFramesAnEntryAsBadgerDoes(t *testing.T) {
	folder, _ := writtenByBadger(t)
	log, err := os.ReadFile(logPath(folder, 1))
	require.NoError(t, err, changed)
	for n, length := range lengths {
		value := valueOf(int64(n), length)
		head, sum := frameEntry(int64(n), value)
		require.True(t, bytes.Contains(log, bytes.Join([][]byte{head, value, sum}, nil)), changed)
	}
}

func TestBadgerWithItsDefaultsOpensWhatTheStoreWrites(t *testing.T) {
	folder := writtenByTheStore(t)
	requireValues(t, openBadger(t, badger.DefaultOptions(folder).WithLogger(nil).WithVerifyValueChecksum(true)))
}

func TestTheStoreTakesUpWhatAKilledBadgerHasWritten(t *testing.T) {
	folder, _ := writtenByBadger(t)
	killed := t.TempDir()
	require.NoError(t, os.CopyFS(killed, os.DirFS(folder)))
	w, err := openWriter(killed, manifestOf(10, 1))
	require.NoError(t, err)
	require.NoError(t, w.close())
	require.NoError(t, checkSeal(killed))
	requireValues(t, openBadger(t, badgerOptions(killed).WithReadOnly(true)))
}

// A value that was a copy on the heap would be zeroed by evicting its pages.
func TestBadgerHandsOutValuesFromItsMapping(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("mappings are looked up, and pages evicted, only on Linux")
	}
	s := &shard{folder: writtenByTheStore(t)}
	require.NoError(t, s.open(nil, false))
	defer s.close()
	for n, length := range lengths {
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
