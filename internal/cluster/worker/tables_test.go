package worker

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

func TestATableIsFetchedOnceAndTheTablesKeepTheirBound(t *testing.T) {
	var (
		kept    tables
		failure error
	)
	read := func(piece, at int64) (element byte, moved int64, err error) {
		shape, got := chunk.Shape{exec.MaxTableBytes / 2}, make([]byte, 1)
		part := exec.Part{Piece: piece, From: strided.Dense(nil, 1, shape).Range(0, at, 1), To: strided.Dense(got, 1, chunk.Shape{1})}
		moved, err = kept.read(tableKey{piece: piece}, shape[0], part, func(whole exec.Part) error {
			for i := range whole.To.Data {
				whole.To.Data[i] = byte(int64(i) + whole.Piece)
			}
			return failure
		})
		return got[0], moved, err
	}
	for piece := range int64(10) {
		failure = errors.New("no route")
		_, _, err := read(piece, 0)
		require.ErrorIs(t, err, failure)
		failure = nil
		for at := range int64(3) {
			element, moved, err := read(piece, at)
			require.NoError(t, err)
			require.EqualValues(t, piece+at, element)
			require.Equal(t, at == 0, moved > 0)
		}
		require.LessOrEqual(t, kept.bytes, int64(tablesBytes))
	}
}
