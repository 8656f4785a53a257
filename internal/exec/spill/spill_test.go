package spill

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/base/paged"
)

func open(t *testing.T, folder string, fingerprints ...string) *Scratch {
	s, err := Open(folder)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	require.NoError(t, s.Adopt(fingerprints))
	return s
}

func finish(t *testing.T, s *Scratch, stage int, tasks ...int64) {
	for _, task := range tasks {
		require.NoError(t, s.Write(stage, task, []byte{byte(stage), byte(task)}))
		require.NoError(t, s.Finish(stage, task))
	}
}

func read(s *Scratch, stage int, task int64) ([]byte, error) {
	elements := make([]byte, 2)
	return elements, s.Read(stage, task, func(r *paged.Reader) error {
		_, err := r.ReadAt(elements, 0)
		return err
	})
}

func TestFinishedTasksCountOnlyUnderTheirOwnFingerprint(t *testing.T) {
	folder := t.TempDir()
	s := open(t, folder, "a", "b", "c")
	for stage := range 3 {
		finish(t, s, stage, 3, 1)
	}
	s = open(t, folder, "a", "other")
	require.Equal(t, []int64{1, 3}, s.Finished(0))
	elements, err := read(s, 0, 3)
	require.NoError(t, err)
	require.Equal(t, []byte{0, 3}, elements)

	s = open(t, folder, "a", "b", "c")
	require.Equal(t, []int64{1, 3}, s.Finished(0))
	for _, stage := range []int{1, 2} {
		require.Empty(t, s.Finished(stage))
		_, err = read(s, stage, 1)
		require.ErrorIs(t, err, paged.ErrDamaged)
	}
}

func TestAForgottenStageStaysForgotten(t *testing.T) {
	folder := t.TempDir()
	s := open(t, folder, "a")
	finish(t, s, 0, 1, 2)
	require.NoError(t, s.Forget(0))
	require.NoDirExists(t, filepath.Join(folder, "0"))
	finish(t, s, 0, 5)
	require.Equal(t, []int64{5}, open(t, folder, "a").Finished(0))
}

func TestAJournalCountsOnlyAsFarAsItCanBeTrusted(t *testing.T) {
	for name, test := range map[string]struct {
		change func(journal []byte) []byte
		want   []int64
	}{
		"a torn last line": {func(j []byte) []byte { return j[:len(j)-3] }, []int64{1}},
		"a damaged line":   {func(j []byte) []byte { return bytes.Replace(j, []byte("task 0 1"), []byte("task 0 7"), 1) }, nil},
		"another boot":     {func(j []byte) []byte { return bytes.Replace(j, []byte("boot "), []byte("boot 0"), 1) }, nil},
	} {
		folder := t.TempDir()
		finish(t, open(t, folder, "a"), 0, 1, 2)
		path := filepath.Join(folder, "journal")
		journal, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, test.change(journal), 0o666))
		require.Equal(t, test.want, open(t, folder, "a").Finished(0), name)
	}
}

func TestOnlySomePiecesStayOpen(t *testing.T) {
	s := open(t, t.TempDir(), "a")
	for task := range int64(openPieces + 10) {
		finish(t, s, 0, task)
		elements, err := read(s, 0, task)
		require.NoError(t, err)
		require.Equal(t, byte(task), elements[1])
	}
	require.Len(t, s.open, openPieces)
}
