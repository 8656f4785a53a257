package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARefusalSurvivesWrappingAndKeepsItsCause(t *testing.T) {
	require.NoError(t, Refuse(nil))
	require.False(t, IsRefusal(io.EOF))
	err := errors.Join(io.ErrClosedPipe, fmt.Errorf("reading: %w", Refusef("it ends: %w", io.EOF)))
	require.True(t, IsRefusal(err))
	require.ErrorIs(t, err, io.EOF)
	require.EqualError(t, Refuse(io.EOF), io.EOF.Error())
}

func TestContain(t *testing.T) {
	run := func(do func() error) (err error) {
		defer Contain(&err)
		return do()
	}
	require.EqualError(t, run(func() error { panic("oops") }), "internal error: oops")
	require.Equal(t, io.EOF, run(func() error { return io.EOF }))
}
