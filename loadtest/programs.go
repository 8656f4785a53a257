package main

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
)

// program is an ordinary job, whose text NumPy runs too.
type program struct {
	group, name, text string
	// numpy is what someone who knows NumPy well would write, where that is not the same text.
	numpy string
	// ties is the share of the result's elements that rounding may decide either way.
	ties float64
}

var programs = []program{
	{group: "maths", name: "blend", text: "0.3 * signal + 0.7 * noise"},
	{group: "maths", name: "softplus", text: "log1p(exp(signal))"},
	{group: "maths", name: "swish", text: "signal / (1 + exp(-1.702 * signal))"},
	{group: "maths", name: "phase", text: "(sin(3 * signal) * cos(noise)).mean()"},
	{group: "maths", name: "squash-float64", text: "tanh(precise) + log(abs(precise) + 1)"},
	{group: "maths", name: "outliers", text: "count_nonzero((abs(signal) > 2) | (noise < -2.5))"},
	{group: "maths", name: "leaky", text: "where(signal > 0, signal, 0.01 * signal)"},
	{group: "maths", name: "to-bytes", text: "clip(floor(signal * 32 + 128), 0, 255).astype('uint8')"},
	{group: "maths", name: "to-half", text: "(signal * 4).astype('float16')"},
	{group: "maths", name: "bit-fields", text: "((counts >> 4) & 255) ^ (counts & 15)"},
	{group: "maths", name: "channels-first", text: "(photos.astype('float32') / 255).transpose(0, 3, 1, 2)"},

	{group: "reductions", name: "range", text: "signal.max() - signal.min()"},
	{group: "reductions", name: "moments", text: "stack([signal.mean(), signal.var(), (signal * noise).mean()])"},
	{group: "reductions", name: "argmin-columns", text: "table.argmin(axis=0)"},
	{group: "reductions", name: "argmax-rows", text: "features.argmax(axis=1)"},
	{group: "reductions", name: "min-max-scale", text: "low = table.min(axis=0); (table - low) / (table.max(axis=0) - low)"},
	{group: "reductions", name: "layer-norm", text: "(features - features.mean(axis=1, keepdims=True)) / features.std(axis=1, keepdims=True)"},
	{group: "reductions", name: "log-sum-exp", text: "top = table.max(axis=1); top + log(exp(table - top[:, None]).sum(axis=1))"},
	{group: "reductions", name: "grey", text: "photos.sum(axis=3, dtype='uint16')"},
	{group: "reductions", name: "pooling", text: "photos.reshape(-1, 128, 2, 128, 2, 3).max(axis=(2, 4))"},
	{group: "reductions", name: "gappy-mean", text: "nanmean(hours, axis=0)"},
	{group: "reductions", name: "running-total", text: "cumsum(counts)"},
	{group: "reductions", name: "quartile", text: "percentile(signal, 25)"},
	{group: "reductions", name: "column-medians", text: "median(features, axis=0)"},

	{group: "moves", name: "filter", text: "signal[noise < 0]"},
	{group: "moves", name: "look-up", text: "signal[picks]"},
	{group: "moves", name: "reorder-rows", text: "features[argsort(features[:, 0])]", numpy: "features[argsort(features[:, 0], kind='stable')]"},
	{group: "moves", name: "sort-features", text: "sort(features, axis=1)"},
	{group: "moves", name: "sort-counts", text: "sort(counts)", numpy: "sort(counts, kind='stable')"},
	{group: "moves", name: "planes", text: "photos.transpose(0, 3, 1, 2)"},
	{group: "moves", name: "daily-peak", text: "sliding_window_view(hours, 24, axis=0).max(axis=-1)"},
	{group: "moves", name: "diffusion", text: "u = table; " + diffuse + diffuse + diffuse + diffuse + "u"},

	{group: "products", name: "product", text: "block @ block.T[::-1]", numpy: "block @ ascontiguousarray(block.T[::-1])"},
	{group: "products", name: "scores", text: "features @ probes[0]"},
	{group: "products", name: "gram", text: "features.T @ features / len(features)"},
	{group: "products", name: "projection", text: "features @ probes[:32].T"},
	{group: "products", name: "search", text: "topk(probes @ features.T, 5)[0]", numpy: "sort(partition(probes @ features.T, -5)[:, -5:])[:, ::-1]"},
	{group: "products", name: "classify", text: "(features @ probes.T).argmax(axis=1)", ties: 1e-4},
}

const diffuse = "p = pad(u, 1, 'reflect'); u = 0.6 * u + 0.1 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]); "

// recipes returns, by name, the programs that make the inputs. The large ones have about n elements.
func recipes(n int64) map[string]string {
	normal := func(seed int, dtype string, shape ...int64) string {
		return fmt.Sprintf("random.normal(size=%s, dtype=%q, seed=%d)", tuple(shape), dtype, seed)
	}
	integers := func(high int64, dtype string, shape ...int64) string {
		return fmt.Sprintf("random.integers(0, %d, size=%s, dtype=%q, seed=9)", high, tuple(shape), dtype)
	}
	side := int64(math.Sqrt(float64(n)))
	return map[string]string{
		"signal":   normal(1, "float32", n),
		"noise":    normal(2, "float32", n),
		"precise":  normal(3, "float64", n/2),
		"table":    normal(4, "float32", side, side),
		"features": normal(5, "float32", n/512, 512),
		"probes":   normal(6, "float32", 200, 512),
		"block":    normal(7, "float32", side/3, side/3),
		"hours":    "x = " + normal(8, "float32", 2400, n/2400) + "; where(x > 2, nan, x)",
		"counts":   integers(4096, "uint16", n),
		"photos":   integers(256, "uint8", max(n/(256*256*3), 1), 256, 256, 3),
		"picks":    integers(n, "int64", n/8),
	}
}

func tuple(numbers []int64) (text string) {
	for _, n := range numbers {
		text += fmt.Sprint(n, ",")
	}
	return "(" + text + ")"
}

var word = regexp.MustCompile(`\w+`)

// inputs returns the names of the inputs that a program reads.
func (p program) inputs() []string {
	words := word.FindAllString(p.text, -1)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(recipes(1))), func(name string) bool { return !slices.Contains(words, name) })
}
