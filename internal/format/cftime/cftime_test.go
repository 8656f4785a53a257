package cftime

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
)

func convert(from, fromCalendar, to, toCalendar string, n int64) (string, error) {
	a, err := Parse(from, fromCalendar)
	if err != nil {
		return "", err
	}
	b, err := Parse(to, toCalendar)
	if err != nil {
		return "", err
	}
	c, err := a.To(b)
	if err != nil {
		return "", err
	}
	return c.Apply(big.NewRat(n, 1)).RatString(), nil
}

func TestEveryCalendarCountsItsOwnDays(t *testing.T) {
	for calendar, want := range map[string]string{
		"": "730181", "standard": "730181", "Gregorian": "730181", "proleptic_gregorian": "730179", "julian": "730194", "tai": "730179",
		"noleap": "729694", "365_day": "729694", "all_leap": "731694", "366_day": "731694", "360_day": "719700",
	} {
		got, err := convert("days since 2000-03-01", calendar, "days since 1-1-1 00:00:0.0", calendar, 0)
		require.NoError(t, err, calendar)
		require.Equal(t, want, got, calendar)
	}
}

func TestUnitsAsTheyAreWritten(t *testing.T) {
	for units, want := range map[string]string{
		"hours since 2000-01-01": "2", "Days Since 2000-1-2": "72", "min since 2000-01-01T06:30:00Z": "98/15", "d since 2000": "48",
		"seconds since 2000-01-01 00:59:57.5 UTC": "7199/7200", "h since 2000-01-01 00:00:00 -6:00": "8", "hr since 2000-01-01 03:00+0130": "7/2",
		"hours since 2000-01-01 00:00:00 0:00": "2", "hours since 1999-12-31 12": "-10",
	} {
		got, err := convert(units, "", "hours since 2000-01-01 00:00:00", "proleptic_gregorian", 2)
		require.NoError(t, err, units)
		require.Equal(t, want, got, units)
	}
	for _, c := range [][4]string{
		{"days since 1582-10-15", "standard", "days since 1582-10-04", "3"}, {"months since 2000-02-30", "360_day", "days since 2000-01-01", "119"},
		{"days since 0001-01-01", "julian", "days since -0001-01-01", "368"}, {"days", "", "hours", "48"},
	} {
		got, err := convert(c[0], c[1], c[2], c[1], 2)
		require.NoError(t, err, c)
		require.Equal(t, c[3], got, c)
	}
}

func TestWhatCannotBeConvertedIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"months since 2000-01-01", "standard", "fixed length"}, {"days since 2001-02-29", "standard", "not a date"},
		{"days since 1582-10-10", "standard", "not a date"}, {"days since 20000101", "standard", "not a date"},
		{"days since 2000-01-01", "utc", "not supported"}, {"days since 2000-01-01", "noleap", "one calendar"}, {"days", "", "one calendar"},
	} {
		_, err := convert(c[0], c[1], "days since 2000-01-01", "standard", 0)
		require.ErrorContains(t, err, c[2], c)
	}
}
