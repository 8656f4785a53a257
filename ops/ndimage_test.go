package ops_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/display/pretty"
	"outcore/internal/testkit/miniature"
)

func TestKnownImages(t *testing.T) {
	for program, want := range map[string]string{
		"ndimage.correlate1d([2, 8, 0, 4], [1, 3])":                                      "[ 8 26  8 12]",
		"scipy.ndimage.convolve1d([2, 8, 0, 4], [1, 3], mode='wrap')":                    "[14 24  4 14]",
		"ndimage.gaussian_filter1d(arange(1, 6) * 1000, 1)":                              "[1427 2067 3000 3932 4572]",
		"ndimage.uniform_filter(array([9, 9, 9], 'u1'), 3, None, 'constant', -3)":        "[5 9 5]",
		"ndimage.median_filter([5, 1, 9, 2], 9, mode='mirror')":                          "[5 2 5 2]",
		"ndimage.maximum_filter([1, nan, 3, 4, 2], 2)":                                   "[ 1. nan nan  4.  4.]",
		"ndimage.zoom([0, 5], 1.5, order=1)":                                             "[0 3 5]",
		"ndimage.label([[1, 0, 1], [0, 0, 1], [1, 1, 0]])[0].ravel()":                    "[1 0 2 0 0 2 3 3 0]",
		"y, n = ndimage.label(arange(10**5) % 3); array([n, y[-2]])":                     "[33333 33333]",
		"ndimage.binary_dilation(arange(6) == 0, iterations=0, mask=arange(6) != 4) * 1": "[1 1 1 1 0 0]",
		"convolve([1, 2, 3], [2**60, 1], 'valid')":                                       "[2305843009213693953 3458764513820540930]",
		"correlate([1, 2], [1, 2, 3, 4], 'same')":                                        "[11  8  5  2]",
		"ndimage.gaussian_filter(ones((10**6, 10**6), 'f4'), 2)[-1, -2:]":                "[1. 1.]",
	} {
		got := miniature.Evaluate(t, 1<<20, program)
		require.Equal(t, want, pretty.Tensor(got.DType, got.Shape, 0, got.Data), program)
	}
}

func TestImagesDoNotDependOnTheBudget(t *testing.T) {
	const start = "x = random.normal(size=(23, 31, 37), seed=1); "
	for _, program := range []string{
		"ndimage.gaussian_filter(x, (1, 4, 2), mode='constant', cval=3)",
		"ndimage.convolve(x.T, x[:6, :7, :9], mode='wrap')",
		"ndimage.zoom(x, (2.5, 0.3, 1.7), order=1, mode='grid-wrap', grid_mode=True)[::2]",
		"ndimage.zoom(x.ravel(), 0.001, order=0)",
		"ndimage.laplace(ndimage.median_filter(x, 3)).max(axis=0)",
		"ndimage.label(ndimage.binary_closing(ndimage.uniform_filter(x) > 0.2, iterations=2))[0].T",
		"convolve(x.ravel(), x.ravel()[:5000])",
		"topk(ndimage.sobel(x).ravel(), 5)[1]",
	} {
		require.Equal(t, miniature.Evaluate(t, 64<<20, start+program), miniature.Evaluate(t, 128<<10, start+program), program)
	}
}

func TestImageRefusalsNameTheirCause(t *testing.T) {
	for program, cause := range map[string]string{
		"ndimage.zoom(x, 2)":                                  "order=1",
		"ndimage.gaussian_filter(x, (1, 2, 3))":               "each of 2 axes",
		"ndimage.gaussian_filter(x, 1e9)":                     "radius",
		"ndimage.gaussian_filter(x, 1, mode='edge')":          "nearest",
		"ndimage.gaussian_filter(x, 1, output=x)":             "only be a dtype",
		"ndimage.correlate(x, [1, 2])":                        "weights must have 2 axes",
		"ndimage.correlate1d(x, [1, 2], origin=1)":            "from -1 to 0",
		"ndimage.median_filter(x)":                            "a size or a footprint",
		"ndimage.median_filter(x * 1j, 3)":                    "complex",
		"ndimage.median_filter(x, 10**4)":                     "too large",
		"ndimage.median_filter(x, 300)":                       "--memory",
		"ndimage.minimum_filter(x, footprint=x[:2] > 9)":      "all false",
		"ndimage.rank_filter(x, 9, 3)":                        "rank 9",
		"ndimage.uniform_filter(x, 2**62)":                    "too l",
		"ndimage.label(x, [[1, 0, 0], [0, 1, 0], [0, 0, 0]])": "not symmetric",
		"ndimage.label(x, ones((2, 2)))":                      "length of 3",
		"ndimage.label(arange(999) % 2, output='u1')":         "499 components",
		"ndimage.label(ones((200,) * 3), zeros((3,) * 3))[1]": "--memory",
		"convolve(x, [1])":                                    "one axis",
		"convolve([1], [])":                                   "not be empty",
	} {
		runner := &miniature.Runner{Budget: 1 << 20}
		_, err := runner.Run(runner.Request("x = random.normal(size=(3, 4), seed=1); " + program))
		require.ErrorContains(t, err, cause, program)
		require.NotContains(t, err.Error(), "internal error", program)
	}
}
