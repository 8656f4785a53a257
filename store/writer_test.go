package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/internal/base/direct"
)

// contents closes a writer, and returns what badger then finds in its folder.
func contents(t *testing.T, w *writer) map[int64]string {
	require.NoError(t, w.close())
	s, found := &shard{folder: w.folder}, map[int64]string{}
	require.NoError(t, s.open(nil, false))
	defer s.close()
	require.NoError(t, eachBlock(s.db, func(n int64) {
		require.NoError(t, s.value(n, func(value []byte) error {
			found[n] = string(value)
			return nil
		}))
	}))
	return found
}

func newWriter(t *testing.T, folder string, m *Manifest) *writer {
	w, err := openWriter(folder, m)
	require.NoError(t, err)
	return w
}

func TestTheLastValueOfEachBlockCountsHoweverItWasWritten(t *testing.T) {
	direct.Reserve(1 << 20)
	for _, m := range []*Manifest{manifestOf(50, 1), manifestOf(50, direct.LeastFile)} {
		random, folder, want := rand.New(rand.NewPCG(1, 2)), t.TempDir(), map[int64]string{}
		for range 3 { // a sealed shard is written again
			w := newWriter(t, folder, m)
			var confirmed atomic.Int64
			for i := range int64(30) {
				n, block := random.Int64N(50), valueOf(i, valueThreshold+1+random.IntN(1<<random.IntN(20)))
				want[n] = string(block)
				require.NoError(t, w.put(n, block))
				log, end := w.log.file.Name(), w.log.end
				require.NoError(t, w.log.after(func() error {
					file, err := os.Open(log)
					if err != nil {
						return err
					}
					defer file.Close()
					written := make([]byte, len(block))
					_, err = file.ReadAt(written, end-4-int64(len(block)))
					assert.True(t, bytes.Equal(block, written), "a block is in its log when the store says so")
					confirmed.Add(1)
					return err
				}))
				if random.IntN(8) == 0 {
					require.NoError(t, w.log.flush())
					require.Equal(t, i+1, confirmed.Load())
				}
			}
			require.True(t, assert.ObjectsAreEqual(want, contents(t, w)))
			require.EqualValues(t, 30, confirmed.Load())
		}
	}
}

func TestATornEntryNeverReplacesAWholeOne(t *testing.T) {
	m, folder := manifestOf(10, 1), t.TempDir()
	w := newWriter(t, folder, m)
	var ends []int64
	for _, n := range []int64{0, 1, 0, 2, 3} {
		require.NoError(t, w.put(n, valueOf(n, 1000)))
		ends = append(ends, w.log.end)
	}
	require.NoError(t, w.abandon())
	log, err := os.ReadFile(logPath(folder, 1))
	require.NoError(t, err)
	clear(log[ends[2]-500 : ends[2]])
	clear(log[ends[4]-500 : ends[4]])
	require.NoError(t, os.WriteFile(logPath(folder, 1), append(log, make([]byte, 5000)...), 0o666))
	require.NoError(t, os.WriteFile(logPath(folder, 2), nil, 0o666))

	w = newWriter(t, folder, m)
	require.Error(t, w.has(3))
	require.Equal(t, map[int64]string{0: string(valueOf(0, 1000)), 1: string(valueOf(1, 1000)), 2: string(valueOf(2, 1000))}, contents(t, w))
	info, err := os.Stat(logPath(folder, 1))
	require.NoError(t, err)
	require.Equal(t, ends[3], info.Size())
}

func TestAnIndexOfManyTablesHasEveryBlock(t *testing.T) {
	const blocks, first = 60000, 1 << 30
	w := newWriter(t, t.TempDir(), manifestOf(2*first, 1))
	for i := range int64(blocks) {
		require.NoError(t, w.put(first+i*7919%blocks*3, valueOf(i*7919%blocks, valueThreshold+1)))
	}
	found := contents(t, w)
	require.Len(t, found, blocks)
	for i := range int64(blocks) {
		require.Equal(t, string(valueOf(i, valueThreshold+1)), found[first+3*i])
	}
}
