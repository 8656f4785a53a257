package meter_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/base/meter"
)

func TestAMeterCountsWhatWasDelivered(t *testing.T) {
	var m meter.Meter
	n, err := meter.Of(meter.With(t.Context(), &m)).Watch(strings.NewReader("abcde")).ReadAt(make([]byte, 10), 2)
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, 3, n)
	require.EqualValues(t, 3, m.Take())
	require.Zero(t, m.Take())
}

func TestAContextWithoutAMeterCountsNothing(t *testing.T) {
	m := meter.Of(t.Context())
	m.Add(5)
	require.Zero(t, m.Take())
}
