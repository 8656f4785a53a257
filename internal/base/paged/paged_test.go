package paged_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/base/paged"
)

func piece(size, body int, number int64) (payload, whole []byte) {
	payload = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	return payload, paged.AppendTrailer(slices.Clone(payload), payload, body, number)
}

func verify(data []byte, number int64) error {
	r, err := paged.Open(bytes.NewReader(data), int64(len(data)), number)
	if err != nil {
		return err
	}
	return r.Verify(make([]byte, 5000))
}

func TestAnyRangeReadsBack(t *testing.T) {
	payload, whole := piece(700000, 100, 7)
	r, err := paged.Open(bytes.NewReader(whole), int64(len(whole)), 7)
	require.NoError(t, err)
	rng, elements := rand.New(rand.NewPCG(1, 1)), payload[100:]
	for range 300 {
		from := rng.IntN(len(elements))
		got := make([]byte, rng.IntN(len(elements)-from+1)>>rng.IntN(12))
		_, err := r.ReadAt(got, int64(from))
		require.NoError(t, err)
		require.True(t, bytes.Equal(elements[from:][:len(got)], got), "%d bytes at %d", len(got), from)
	}
	_, err = r.ReadAt(make([]byte, 2), int64(len(elements)-1))
	require.ErrorIs(t, err, paged.ErrDamaged)
}

type countedReads struct {
	io.ReaderAt
	calls int
}

func (c *countedReads) ReadAt(p []byte, offset int64) (int, error) {
	c.calls++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestARunOfShortReadsSharesItsChecksumsAndStillSeesDamage(t *testing.T) {
	const rows, row, wanted = 300, 20000, 1500
	payload, whole := piece(rows*row, 0, 7)
	whole[(rows-1)*row] ^= 1
	file := &countedReads{ReaderAt: bytes.NewReader(whole)}
	r, err := paged.Open(file, int64(len(whole)), 7)
	require.NoError(t, err)
	got := make([]byte, wanted)
	for i := range rows - 1 {
		_, err := r.ReadAt(got, int64(i*row))
		require.NoError(t, err)
		require.True(t, bytes.Equal(payload[i*row:][:wanted], got))
	}
	require.Less(t, file.calls, rows*7/4) // under the race detector, a pool drops a quarter of what it is given
	_, err = r.ReadAt(got, (rows-1)*row)
	require.ErrorIs(t, err, paged.ErrDamaged)
}

func TestEveryFlipCutAndMixUpIsSeen(t *testing.T) {
	_, whole := piece(9000, 8, 7)
	require.NoError(t, verify(whole, 7))
	require.ErrorIs(t, verify(whole, 8), paged.ErrDamaged)
	for at := range whole {
		require.ErrorIs(t, verify(whole[:at], 7), paged.ErrDamaged, "cut at %d", at)
		whole[at] ^= 1 << (at % 8)
		require.ErrorIs(t, verify(whole, 7), paged.ErrDamaged, "flip at %d", at)
		whole[at] ^= 1 << (at % 8)
	}
}

// FuzzBlock checks that whatever is accepted is a payload with the very trailer that would be written for it.
func FuzzBlock(f *testing.F) {
	for _, size := range []int{0, 10, 4097} {
		_, whole := piece(size, 0, 1)
		f.Add(whole)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := verify(data, 1); err != nil {
			require.ErrorIs(t, err, paged.ErrDamaged)
			return
		}
		length := len(data)
		for int64(length)+paged.TrailerBytes(int64(length)) > int64(len(data)) {
			length--
		}
		require.True(t, bytes.HasPrefix(paged.AppendTrailer(slices.Clone(data[:length]), data[:length], 0, 1), data[:len(data)-12]))
	})
}

func TestWriteGivesThePayloadAndItsTrailer(t *testing.T) {
	for _, length := range []int{0, 5, 1<<20 + 4097} {
		payload := bytes.Repeat([]byte("abcdefg"), length)[:length]
		var out bytes.Buffer
		require.NoError(t, paged.Write(&out, payload, 7))
		require.True(t, bytes.Equal(paged.AppendTrailer(bytes.Clone(payload), payload, 0, 7), out.Bytes()))
	}
}
