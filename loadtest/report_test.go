package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

func took(seconds float64) ran { return ran{Outcome: rig.Outcome{Seconds: seconds}} }

func timed(job, group string, seconds map[string][]float64) row {
	r := row{Job: job, Group: group, Measures: map[string]*measure{}}
	for who, runs := range seconds {
		for _, s := range runs {
			r.add(who, took(s))
		}
	}
	return r
}

func TestJobsAreComparedWithTheirFastestPeer(t *testing.T) {
	rows := []row{
		timed("a", "maths", map[string][]float64{"file": {9, 1, 0.5}, "numpy": {16}, "dask": {8}}),
		timed("b", "maths", map[string][]float64{"file": {4}, "numpy": {2}}),
		timed("c", "moves", map[string][]float64{"file": {4}}),
	}
	require.Equal(t, `| job | file to file | NumPy | Dask | over the best peer | GB read | GB written |
|---|---|---|---|---|---|---|
| a | 1.00 | 16.00 | 8.00 | 0.12 | 0.00 | 0.00 |
| b | 4.00 | 2.00 | | 2.00 | 0.00 | 0.00 |
| c | 4.00 | | | | 0.00 | 0.00 |
`, table(rows))
	require.Contains(t, groupSummaries(rows, bestPeer, "theirs"), "Maths, 2 jobs: 0.50 times theirs as a geometric mean, and at worst 2.00 (b)")
	require.Equal(t, []bar{{"a", 0.125, column{"dask", "Dask"}}, {"b", 2, column{"numpy", "NumPy"}}}, barsOf([]results{{Jobs: rows}}))

	picture := filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, chart(picture, results{Jobs: rows}))
	drawn, err := os.ReadFile(picture)
	require.NoError(t, err)
	require.Contains(t, string(drawn), ">1/8<")
}

func TestNumPyKeepsItsFasterSort(t *testing.T) {
	numpy, calls := &contender{[][]string{nil, {"other"}}}, 0
	for range 2 {
		done, err := numpy.time(func(variables ...string) (ran, error) {
			calls++
			return took(float64(5 - len(variables))), nil
		})
		require.NoError(t, err)
		require.InDelta(t, 4, done.Seconds, 0)
	}
	require.Equal(t, 3, calls)
}

func TestAProgramsInputsAreTheRecipesThatItNames(t *testing.T) {
	require.Equal(t, []string{"noise", "signal"}, program{text: "signal[noise < 0].tables"}.inputs())
	for _, p := range programs {
		require.NotEmpty(t, p.inputs(), p.name)
	}
}
