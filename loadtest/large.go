package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
)

// largeCase is a program whose value is True. It compares every element of a result with what the element's position
// says that it must be, so a result too large for the disk is computed and checked without being kept.
type largeCase struct{ name, input, program string }

// cubeEdges starts the programs of "cubes", a volume of bytes that is 1 in a cube of 5 in each cube of 7.
const cubeEdges = "i = arange(EDGE); a = (i % 7 < 5).astype('uint8'); "

// In "tall", N x 50, and "wide", 50 x N, each element is its row's number; r and c are the row and column numbers.
// "labels" has each number below N five times, scattered: once in each fifth.
var largeInputs = map[string]string{
	"tall":   `broadcast_to(arange(N, dtype="int32")[:, None], (N, 50))`,
	"wide":   `broadcast_to(arange(50, dtype="uint8")[:, None], (50, N))`,
	"long":   `arange(LONG, dtype="int64").astype("uint8")`,
	"labels": `arange(5 * N) % N * 2654435761 % N`,
	"huge":   `broadcast_to(arange(N * 7 // 5, dtype="int32")[:, None], (N * 7 // 5, 50))`,
	"cubes":  cubeEdges + `a[:, None, None] * a[:, None] * a`,
}

var largeCases = []largeCase{
	{"shape and size", "tall", "(x.shape[0] == N) & (x.shape[1] == 50) & (x.size == 50 * N) & all(x == r)"},
	{"topk along axis 0", "tall", "v, i = topk(x, 10, axis=0); want = N - 1 - arange(10)[:, None]; all(v == want) & all(i == want)"},
	{"topk along axis 1", "tall", "v, i = topk(x, 2, axis=1); all(v == r) & all(i == arange(2))"},
	{"sort along axis 1", "tall", "all(sort(x, axis=1, descending=True) == r)"},
	{"argsort along axis 1", "tall", "all(argsort(x, axis=1, descending=True) == c)"},
	{"repeat on axis 0", "tall", "all(repeat(x, 2, axis=0) == arange(2 * N, dtype='int32')[:, None] // 2)"},
	{"repeat on axis 1", "tall", "y = repeat(x, 2, axis=1); (y.shape[1] == 100) & all(y == r)"},
	{"edge pad in four dimensions", "tall", "y = pad(x[None, None], ((0, 0), (0, 0), (1, 1), (1, 1)), 'edge'); " +
		"(y.shape[3] == 52) & all(y == clip(arange(-1, N + 1, dtype='int32'), 0, N - 1)[:, None])"},
	{"slice_axis", "tall", "all(slice_axis(x, 0, N // 3, N - 1) == r[N // 3:N - 1]) & all(slice_axis(x, 1, 3, 40) == r)"},
	{"slice_like", "tall", "y = slice_like(x, zeros((N // 2, 25))); (y.shape[1] == 25) & all(y == r[:N // 2])"},
	{"flip", "tall", "all(flip(x, 0) == N - 1 - r)"},
	{"transpose", "tall", "all(x.T == r[:, 0])"},
	{"swapaxes", "tall", "all(swapaxes(x, 0, 1) == r[:, 0])"},
	{"flatten", "tall", "all(x.flatten() == repeat(r[:, 0], 50))"},
	{"broadcast_axis", "tall", "y = broadcast_axis(x[:, :1], 1, 50); (y.size == 50 * N) & all(y == x)"},
	{"cast", "tall", "all(x.astype('float64') == r)"},
	{"copy", "tall", "all(x.copy() == r)"},
	{"min, max and mean", "tall", "(min(x) == 0) & (max(x) == N - 1) & isclose(mean(x), (N - 1) / 2, 1e-12) & all(mean(x, axis=1) == r[:, 0])"},
	{"save and load", "wide", "all(saved == x) & all(x == r)"},
	{"sort along axis 0", "wide", "all(sort(x, axis=0, descending=True) == 49 - r)"},
	{"argsort along axis 0", "wide", "all(argsort(x, axis=0, descending=True) == 49 - r)"},
	{"topk along the long axis", "wide", "v, i = topk(x, 10, axis=1); all(v == r) & all(i == arange(10))"},
	{"sort along the long axis", "wide", "all(sort(x, axis=1, descending=True) == r)"},
	{"argsort along the long axis", "wide", "all(argsort(x[:25], 1, True) == c) & all(argsort(x[25:], 1, True) == c)"},
	{"sort of one axis past 2^32", "long", "all(sort(x) == repeat(arange(256, dtype='uint8'), LONG // 256))"},
	{"sort of labels", "labels", "all(sort(x) == r[:, 0] // 5)"},
	{"unique by counting", "labels", "v, n = unique(x, return_counts=True); all(v == arange(N)) & all(n == 5)"},
	{"unique by sorting", "labels", "v, n = unique(x * 1000, return_counts=True); all(v == arange(N) * 1000) & all(n == 5)"},
	{"groupby with a group for every five", "labels", "all(groupby(x + r[:, 0] // N, x, 'mean') == arange(N) + 2)"},
	{"pad of a tensor larger than memory", "huge", "n = x.shape[0]; all(pad(x, 2, 'edge') == clip(arange(-2, n + 2, dtype='int32'), 0, n - 1)[:, None])"},
	{"topk of a tensor larger than memory", "huge", "v, i = topk(x, 100, axis=None); " +
		"all(v == x.shape[0] - 1 - arange(100) // 50) & all(i == 50 * v.astype('int64') + arange(100) % 50)"},
	{"label of many objects", "cubes", cubeEdges + "y, n = ndimage.label(x); k = (EDGE + 6) // 7; j = (i // 7).astype('int32'); " +
		"(n == k ** 3) & all(y == x * ((j[:, None, None] * k + j[:, None]) * k + j + 1))"},
	{"label of one object in every block", "cubes", "y, n = ndimage.label(x == 0); (n == 1) & all(y == 1 - x)"},
	{"Gaussian filter", "cubes", cubeEdges + "w = exp(-arange(-8, 9) ** 2 / 8); " +
		"g = (sliding_window_view(pad(a, 8, 'symmetric'), 17) @ (w / w.sum())).astype('float32'); " +
		"max(abs(ndimage.gaussian_filter(x, 2, output='float32') - g[:, None, None] * g[:, None] * g)) < 1e-6"},
}

func large(s *settings) error {
	n := int64(s.size) / 50
	sizes := strings.NewReplacer("None", "None", "EDGE", fmt.Sprint(int64(math.Cbrt(s.size))), "N", fmt.Sprint(n), "LONG", fmt.Sprint(n*44/256*256))
	fmt.Printf("| check | input | seconds | peak MiB |\n|---|---|---|---|\n")
	made := ""
	for _, c := range largeCases {
		if len(s.jobs) > 0 && !slices.Contains(s.jobs, c.name) && !slices.Contains(s.jobs, c.input) {
			continue
		}
		if c.input != made {
			s.rig.Submit("rm", "@x") // the first time there is none
			if _, err := s.submit("run", sizes.Replace(largeInputs[c.input]), "-o", "@x"); err != nil {
				return err
			}
			made = c.input
		}
		args := []string{"run", "r = arange(x.shape[0], dtype=x.dtype)[:, None]; c = arange(x.shape[-1]); " + sizes.Replace(c.program)}
		if strings.Contains(c.program, "saved") {
			if _, err := s.submit("export", "@x", "saved.npy"); err != nil {
				return err
			}
			args = append(args, "saved=saved.npy")
		}
		done, err := s.submit(args...)
		_ = os.Remove(s.path("saved.npy"))
		if err != nil {
			return err
		} else if done.Results[0].Text != "True" {
			return fmt.Errorf("%s: the result is wrong", c.name)
		}
		fmt.Printf("| %s | %s | %.1f | %d |\n", c.name, c.input, done.Seconds, done.Peak>>20)
	}
	return nil
}
