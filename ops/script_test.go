package ops_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/display/pretty"
	"outcore/internal/testkit/miniature"
	"outcore/ops"
)

// shown returns what a program prints, given some parameters.
func shown(program string, parameters map[string]string) (lines []string, err error) {
	m := &miniature.Runner{Budget: 1 << 20}
	request := m.Request(program)
	request.Parameters = parameters
	_, results, err := ops.Compile(request)
	if err == nil {
		_, err = m.Run(request)
	}
	for i := 0; err == nil && i < len(results); i++ {
		if r := results[i]; r.Text != "" {
			lines = append(lines, r.Text)
		} else {
			lines = append(lines, pretty.Tensor(r.DType, r.Shape, 0, m.Results[i].Data))
		}
	}
	return lines, err
}

func TestScriptsAsPeoplePasteThem(t *testing.T) {
	for program, want := range map[string][]string{
		"\"\"\"It's \"doubled\".\r\n\\d\"\"\"\r\nimport numpy as xp, scipy.ndimage\r\nxp.arange(2) * 2": {"[0 2]"},
		"from numpy.lib.stride_tricks import (sliding_window_view as w,)\nw(arange(3), 2).sum(1)":       {"[1 3]"},
		"from numpy import *\nfrom numpy import pi as p, e\nint(p + e)\nimport numpy":                   {"5"},
		"x = arange(3)\nprint('x is', x)\nprint(x.shape)\nx[::-1]":                                      {"x is", "[0 1 2]", "(3,)", "[2 1 0]"},
		"x = arange(3); y = x; y[0] = 7; y += 1; x, y":                                                  {"[0 1 2]", "[8 2 3]"},
		"x = zeros(3, int); x[[0, 0, -1]] = 4, 5, 6":                                                    {"[5 0 6]"},
		"n = 2; n **= 3; n": {"8"},
		"x = arange(10**15); x[5::10**14] = -1; x[[10**14 + 5, 10**14 + 6]]": {"[             -1 100000000000006]"},
	} {
		got, err := shown(program, nil)
		require.NoError(t, err, program)
		require.Equal(t, want, got, program)
	}
}

func TestParametersAreLiterals(t *testing.T) {
	got, err := shown("pad(arange(2), width, mode) * k", map[string]string{"k": "-2 ** 2", "width": "(1, 0)", "mode": "'wrap'"})
	require.NoError(t, err)
	require.Equal(t, []string{"[-4  0 -4]"}, got)
	for literal, cause := range map[string]string{
		"wrap": "a string in quotes", "arange(3)": "not a number", "1; 2": "not a number", "(1": "--set k: line 1", "1 / 0": "division by zero",
		"(1, 'a long string, past the end of the program')": "must be an integer",
	} {
		_, err := shown("zeros(k)", map[string]string{"k": literal})
		require.ErrorContains(t, err, cause)
	}
}

func TestScriptsAreRefusedWithWhatToDo(t *testing.T) {
	for program, cause := range map[string]string{
		"x = np.load('x.npy')":                   "x=FILE",
		"np.save('x.npy', ones(1))":              "-o FILE",
		"ones(1).tofile('x')":                    "-o FILE",
		"import os\n1":                           "only numpy and scipy",
		"import numpy":                           "empty",
		"for i in range(3): 1":                   "use the Python package",
		"x = ones(3, int); x /= 2":               "would cast float64 to int64",
		"x = ones(3); x += ones((2, 3))":         "would change the shape",
		"x = ones((2, 2)); x[0][1] = 1":          "write x[i, j]",
		"x = [1]; x[0] = 1":                      "only a tensor's elements",
		"x = ones(3); x[:2] = 1, 2, 3":           "cannot be assigned to a selection of shape (2,)",
		"x = ones(3); x[x > 0] = 1, 2":           "cannot be assigned to a selection of shape (3,)",
		"x = ones(3); x[arange(5)] = 2":          "index 3 is out of bounds",
		"x = ones(3, 'u1'); x[0] = 256":          "outside the range",
		"ones((2, 2))[[0, 1], [0, 1, 1]]":        "cannot be broadcast together",
		"ones((2, 2))[arange(2), arange(2) + 1]": "index 2 is out of bounds",
		"ones(3, 'i1').view('i2')":               "not a whole number of int16",
	} {
		_, err := shown(program, nil)
		require.ErrorContains(t, err, cause, program)
	}
}
