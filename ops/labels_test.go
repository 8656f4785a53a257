package ops_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/ops"
)

var labelled = map[string]exec.Layout{
	"x": {DType: chunk.Float32, Shape: chunk.Shape{6, 4, 5}, Dimensions: []string{"time", "lat", "lon"}},
	"m": {DType: chunk.Float32, Shape: chunk.Shape{4, 5}, Dimensions: []string{"lat", "lon"}},
	"w": {DType: chunk.Float32, Shape: chunk.Shape{5, 3}, Dimensions: []string{"lon", "band"}},
	"p": {DType: chunk.Float32, Shape: chunk.Shape{6, 4, 5}},
}

// provenance plans a program, whose facts are all 3.
func provenance(t *testing.T, program string) expr.Provenance {
	request := ops.Request{Program: program, Inputs: labelled, Outputs: []ops.Output{{}}, Budget: 1 << 22}
	for {
		plan, _, err := ops.Compile(request)
		require.NoError(t, err, program)
		if !plan.Partial {
			return plan.Stages[len(plan.Stages)-1].Provenance
		}
		if request.Facts = append(request.Facts, 3); strings.Contains(program, "weights") { // whether they add up to zero
			request.Facts[0] = 0
		}
	}
}

// spell writes each axis as its name, and the indices that it stands for unless there are none.
func spell(axes []expr.Axis) string {
	var words []string
	for _, a := range axes {
		word := a.Name
		for _, positions := range a.Positions[:min(len(a.Positions), 1)] {
			word += "="
			for _, run := range positions {
				for i := range run.Count {
					word += fmt.Sprint(run.Start + i*run.Step)
				}
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, ",")
}

func TestNamesAndPositionsFollowTheirAxes(t *testing.T) {
	const time, lat, lon = "time=012345", "lat=0123", "lon=01234"
	const all, plane = time + "," + lat + "," + lon, lat + "," + lon
	for want, programs := range map[string][]string{
		all: {
			"x", "x * 2 + m", "p + x", "where(x > 0, x, nan)", "x.astype('i2')", "clip(x, 0, 1)", "cumsum(x, 'time')", "x - x.mean('time')",
			"x - x.mean('lat', keepdims=True)", "ndimage.gaussian_filter(x, 1)", "ndimage.median_filter(x, 3)", "zeros_like(x)", "x.T.T",
			"x.reshape(6, 20).reshape(6, 4, 5)", "x[0] = 1", "x[x > 0] = 0", "gradient(x, axis='lon')", "isin(x, [1, 2])", "round(x, 1)",
			"searchsorted(arange(9), x)", "nan_to_num(x)", "x[None].squeeze(0)", "nancumsum(x, 0)", "interp(x, [0, 1], [2, 3])", "digitize(x, [0, 1])",
			"cumprod(x, 1)", "flip(x[::-1], 'time')", "ndimage.label(x > 0)[0]", "x ** 2", "isclose(x, p)", "triu(x)", "copy(x)",
		},
		plane: {
			"x[2]", "sum(x, 'time')", "x.mean(axis='time')", "var(x, 'time', ddof=1)", "median(x, 'time')", "argmax(x, 'time')", "nanmax(x, 0)",
			"percentile(x, 5, 'time')", "any(x > 0, 'time')", "nanstd(x, 0)", "ptp(x, 'time')", "count_nonzero(x, 'time')", "linalg.norm(x, axis='time')",
			"average(x, 'time', weights=arange(6))", "take(x, 1, 'time')", "einsum('tab->ab', x)",
		},
		time:                           {"x.max(('lat', 'lon'))", "x[:, 1, 2]", "x.reshape(6, -1).sum(1)"},
		"time=135," + plane:            {"x[1::2]", "x[[1, 3, -1]]", "take(x, [1, 3, 5], 'time')", "x[::-1][::2][::-1]", "(x + 1)[1::2]"},
		"time=3," + plane:              {"x[3:4]"},
		"time=450123," + plane:         {"roll(x, 2, 'time')", "concatenate([x[4:], x[:4]], 'time')"},
		"time=12345," + plane:          {"diff(x, axis='time')"},
		"time," + plane:                {"sort(x, 'time')", "argsort(x, 0)", "x.sum(0, keepdims=True)", "repeat(x, 2, 'time')", "topk(x, 2, axis='time')[0]", "x[x[:, 0, 0] > 0]"},
		"," + plane:                    {"stack([m, m])", "groupby(x, arange(6) % 2, 'mean', axis='time')", "quantile(x, [.1, .2], 'time')", "broadcast_to(m, (6, 4, 5))"},
		lon + "," + time + "," + lat:   {"transpose(x, ('lon', 'time', 'lat'))", "moveaxis(x, 'lon', 0)"},
		time + "," + lat + ",band=012": {"x @ w", "tensordot(x, w, ('lon', 'lon'))", "einsum('tab,bc->tac', x, w)"},
		time + "," + lat + ",":         {"fft.rfft(x, axis='lon')"},
		time + "," + lat + ",lon":      {"pad(x, {'lon': 1})"},
		time + ",":                     {"x.reshape(6, 20)"},
		"":                             {"x.ravel()[1:]", "p", "x.sum()", "x[:4, 0, 0] + x[0, :, 0]"},
	} {
		for _, program := range programs {
			t.Run(program, func(t *testing.T) { require.Equal(t, want, spell(provenance(t, program).Axes)) })
		}
	}
}

func TestASingleIndexIsRemembered(t *testing.T) {
	for program, want := range map[string]map[int]int64{
		"x[2]": {0: 2}, "x[::-1][1, :, 3]": {0: 4, 2: 3}, "(x * 2)[1]": {0: 1}, "x[1].mean('lat')": {0: 1}, "x.sum('time')[:, 2]": {2: 2}, "x[0] - x[1]": {},
	} {
		require.Equal(t, []expr.Origin{{Input: "x", Picked: want}}, provenance(t, program).Origins, program)
	}
}

func TestAnUnknownDimensionIsRefused(t *testing.T) {
	for program, cause := range map[string]string{
		"x.sum('tmie')": `did you mean "time"`, "p.sum('time')": "have no names", "x.sum('time').sum('time')": `only ["lat" "lon"]`,
		"(w.T @ w).sum('band')": "two axes are named",
	} {
		_, _, err := ops.Compile(ops.Request{Program: program, Inputs: labelled, Budget: 1 << 22})
		require.ErrorContains(t, err, cause, program)
	}
}

func TestAProgramRunsForEachKey(t *testing.T) {
	request := ops.Request{
		Keys: []string{"t", "height"}, Budget: 1 << 22, Outputs: []ops.Output{{Key: "t"}, {Key: "height"}, {Copy: "x:area"}},
		Inputs: map[string]exec.Layout{"x:t": labelled["x"], "x:height": labelled["m"], "x:area": labelled["m"]},
	}
	for program, want := range map[string]string{
		"x[..., ::2]":               "(6, 4, 3) (4, 3) (4, 3)",
		"x.mean('time')":            "(4, 5) (4, 5) (4, 5)",
		"x.mean(('time', 'lat'))":   "(5,) (5,) (4, 5)",
		"take(x, [3, 0, 1], 'lat')": "(6, 3, 5) (3, 5) (3, 5)",
	} {
		request.Program = program
		plan, results, err := ops.Compile(request)
		require.NoError(t, err, program)
		require.Equal(t, want, fmt.Sprint(results[0].Shape, " ", results[1].Shape, " ", results[2].Shape), program)
		require.Equal(t, program == "x.mean('time')", len(plan.Warnings) > 0, program)
	}
	request.Program = "x[:, :, 0]"
	_, _, err := ops.Compile(request)
	require.ErrorContains(t, err, `for the key "height"`)
}
