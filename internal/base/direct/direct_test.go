package direct

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/internal/base/host"
)

func open(t *testing.T, size int64) (*Writer, string) {
	Reserve(256 << 10)
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	require.NoError(t, host.Reserve(file, 0, size))
	w := Open(file)
	if w == nil {
		t.Skip("the temporary folder is not on ext4 or XFS")
	}
	return w, file.Name()
}

func TestRunsOfAnyLengthAndPlaceJoinUp(t *testing.T) {
	want := make([]byte, 5<<20+77)
	source := rand.NewChaCha8([32]byte{})
	_, _ = source.Read(want)
	random := rand.New(source)
	w, path := open(t, int64(len(want)))
	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	var writers sync.WaitGroup
	runs, confirmed := 0, 0
	for at := 0; at < len(want); runs++ {
		start, run := int64(at), want[at:min(at+1+random.IntN(1<<random.IntN(20)), len(want))]
		at += len(run)
		writers.Go(func() {
			borrowed := bytes.Clone(run)
			_, err := w.WriteAt(borrowed, start)
			clear(borrowed)
			assert.NoError(t, err)
			assert.NoError(t, w.After(func() error {
				_, err := reader.ReadAt(borrowed, start)
				if bytes.Equal(run, borrowed) {
					confirmed++
				}
				return err
			}))
		})
	}
	writers.Wait()
	require.NoError(t, w.Close())
	require.Equal(t, runs, confirmed, "each run is in the file when After says so")
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}

func TestAFailedWriteIsNeverConfirmed(t *testing.T) {
	w, _ := open(t, 1<<20)
	require.NoError(t, w.direct.Close())
	_, _ = w.WriteAt(make([]byte, 1<<20), 0) // it may return before the failure
	confirmed := false
	_ = w.After(func() error {
		confirmed = true
		return nil
	})
	require.ErrorIs(t, w.Flush(), os.ErrClosed)
	require.False(t, confirmed)
	_, err := w.WriteAt([]byte{1}, 0)
	require.ErrorIs(t, err, os.ErrClosed)
}
