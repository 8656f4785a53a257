package main

import (
	"fmt"
	"slices"
	"strings"
)

// What a signature does not say of a function.

// notGenerated are written in Python, as they take any object or need no graph, or have no place there.
var notGenerated = strings.Fields("array asarray can_cast finfo iinfo isdtype len result_type")

// several may return something else than one array.
var several = strings.Fields(`array_split average broadcast_arrays broadcast_shapes gradient histogram histogram2d linspace meshgrid
	nonzero split topk unique unique_all unique_counts unique_inverse unstack where ndimage.label
	linalg.eig linalg.eigh linalg.lstsq linalg.qr linalg.slogdet linalg.svd`)

func resultType(name string) string {
	if slices.Contains(several, name) {
		return "Any"
	}
	return "Array"
}

// summaries are of the functions that NumPy does not have, or has with other results.
var summaries = map[string]string{
	"broadcast_axis":      "Broadcasts axes of length 1 to some sizes, as in MXNet.",
	"decode":              "Applies the CF attributes of an array that `open` has returned, as xarray does.",
	"groupby":             "Reduces the indices along an axis that have each integer label in `by`, with the reduction that `func` names.",
	"mirror_pad":          "Pads by reflection, with TensorFlow's limits on the widths.",
	"packed":              "Returns the stored values of an array that `open` has returned, without its CF attributes applied.",
	"pad_grad":            "Returns the gradient of `pad`: each element is added to the one that it was copied from.",
	"random.integers":     "Draws integers. A value depends only on the seed and its position.",
	"random.normal":       "Draws from a normal distribution. A value depends only on the seed and its position.",
	"random.permutation":  "Shuffles the integers below a number, or an array along an axis.",
	"random.uniform":      "Draws from a uniform distribution. A value depends only on the seed and its position.",
	"slice_axis":          "Slices one axis, as in MXNet.",
	"slice_like":          "Slices some axes to their lengths in another array, as in MXNet.",
	"sliding_window_view": "As `numpy.lib.stride_tricks.sliding_window_view`, lazily.",
	"flatten":             "As `numpy.ravel`, lazily.",
	"view":                "As `numpy.ndarray.view`, lazily.",
	"topk":                "Returns the values and the indices of the k largest or smallest elements along an axis.",
}

func summary(name string) string {
	if text := summaries[name]; text != "" {
		return text
	}
	return fmt.Sprintf("As `%s`, lazily.", original(name))
}

// original returns the full name of what a function or a module follows.
func original(name string) string {
	if strings.HasPrefix(name, "ndimage") {
		return "scipy." + name
	}
	return "numpy." + name
}
