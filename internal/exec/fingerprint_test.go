package exec_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	process "os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// sampleOp has a field of each kind.
type sampleOp struct {
	exec.Leaf
	number   float64
	table    map[string][]int64
	bytes    []byte
	anything any
	self     *sampleOp
	function func()
	once     sync.Once
	width    int `fingerprint:"-"`
}

func (*sampleOp) Read(*exec.Task, *exec.Node, chunk.Region, strided.Array) error { return nil }

func sampleFingerprint(change func(*exec.Plan, *sampleOp)) string {
	op := &sampleOp{number: 1, table: map[string][]int64{"a": {1}, "b": {2}, "c": nil}, bytes: make([]byte, 100), anything: int32(1)}
	op.self = op
	node := &exec.Node{DType: chunk.Int8, Shape: chunk.Shape{8}, Op: op}
	for range 200 { // there are 2^200 paths to the op
		node = &exec.Node{DType: chunk.Int8, Shape: chunk.Shape{8}, Inputs: []*exec.Node{node, node}}
	}
	plan := &exec.Plan{Stages: []*exec.Stage{{Node: node, Grid: chunk.Grid{Shape: node.Shape, Cell: chunk.Shape{4}}}}}
	change(plan, op)
	return exec.FingerprintOf(plan).Plan
}

func TestAFingerprintCoversAllPlainDataAndNothingElse(t *testing.T) {
	plain := sampleFingerprint(func(*exec.Plan, *sampleOp) {})
	seen := map[string]string{plain: "no change"}
	for name, change := range map[string]func(*exec.Plan, *sampleOp){
		"the budget":     func(p *exec.Plan, _ *sampleOp) { p.Budget++ },
		"being partial":  func(p *exec.Plan, _ *sampleOp) { p.Partial = true },
		"a role":         func(p *exec.Plan, _ *sampleOp) { p.Stages[0].Role = exec.Outputs },
		"a tile":         func(p *exec.Plan, _ *sampleOp) { p.Stages[0].Grid.Cell[0] = 2 },
		"an input":       func(p *exec.Plan, _ *sampleOp) { p.Stages[0].After = []int{0} },
		"a dtype":        func(p *exec.Plan, _ *sampleOp) { p.Stages[0].Node.DType = chunk.Uint8 },
		"a number":       func(_ *exec.Plan, op *sampleOp) { op.number = -1 },
		"a map's values": func(_ *exec.Plan, op *sampleOp) { op.table["a"], op.table["b"] = op.table["b"], op.table["a"] },
		"none for all":   func(_ *exec.Plan, op *sampleOp) { op.table["c"] = []int64{} },
		"a byte":         func(_ *exec.Plan, op *sampleOp) { op.bytes[99] = 1 },
		"a type":         func(_ *exec.Plan, op *sampleOp) { op.anything = int64(1) },
	} {
		changed := sampleFingerprint(change)
		require.NotContains(t, seen, changed, "%s goes unseen, or is taken for %s", name, seen[changed])
		seen[changed] = name
	}
	require.Equal(t, plain, sampleFingerprint(func(p *exec.Plan, op *sampleOp) {
		p.Warnings, op.function, op.width = []string{"mind"}, func() {}, 16
		op.once.Do(op.function)
	}))
}

func TestAStageKeepsItsFingerprintAsThePlanGrows(t *testing.T) {
	request := ops.Request{Program: "x = sort(arange(10**6)); y = x[x % 3 == 0]; y[y % 2 == 0].sum()", Budget: 1 << 20}
	var before []string
	for _, fact := range []int64{333334, 166667, 0} {
		plan, _, err := ops.Compile(request)
		require.NoError(t, err)
		stages := exec.FingerprintOf(plan).Stages
		require.Greater(t, len(stages), len(before))
		require.Equal(t, strings.Join(before, " "), strings.Join(stages[:len(before)], " "))
		before, request.Facts = stages, append(request.Facts, fact)
	}
}

// largePrograms reach the kernels that differ between processors. x is float32 and n is int16, both of 3000 by 3000.
var largePrograms = []string{
	"x @ x.T", "x.T @ x", "x @ x[0]", "x.astype('f8') @ x", "n @ n", "topk(x @ x.T, 5)", "sin(x) * exp(x) + n", "where(x > 0, x, n).astype('f2')",
	"x.sum(0), x.max(1), argmax(n), nanmean(x), x.std()", "cumsum(x, 0)", "sort(x, None), argsort(n, 0), sort(n, None)", "median(x, 0)",
	"x[x > 0]", "x[argsort(x[:, 0])]", "sliding_window_view(x, 50, 0).mean(-1)", "sliding_window_view(x, 50, 1).max(-1)",
	"take(x, n[0].astype('i8'), 1)", "pad(x, 3, 'reflect').T", "random.normal(size=10**7) + arange(10**7)",
}

const printVariable = "OUTCORE_TEST_PRINT_FINGERPRINTS"

// fingerprints returns a line for each of many programs. One process runs the small ones too, which must change nothing.
func fingerprints(t *testing.T) (lines []string) {
	for _, program := range largePrograms {
		plan, _, err := ops.Compile(ops.Request{Program: program, Budget: 8 << 20, Inputs: map[string]exec.Layout{
			"x": {DType: chunk.Float32, Shape: chunk.Shape{3000, 3000}},
			"n": {DType: chunk.Int16, Shape: chunk.Shape{3000, 3000}, Cell: chunk.Shape{100, 3000}, Packed: true},
		}})
		require.NoError(t, err, program)
		lines = append(lines, fmt.Sprintf("plan %s of %s", exec.FingerprintOf(plan).Plan, program))
	}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := naive.NewCase(rng, 5000)
		m := &miniature.Runner{Budget: 16 << 10 << rng.IntN(5), Inputs: map[string]naive.Tensor{"x": c.Input}}
		if os.Getenv(printVariable) == "" {
			_, err := m.Run(m.Request(c.Program, ops.Output{}))
			require.NoError(t, err)
		}
		plan, _, err := ops.Compile(m.Request(c.Program, ops.Output{}))
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("plan %s of seed %d", exec.FingerprintOf(plan).Plan, seed))
	}
	return lines
}

func TestEveryProcessAndProcessorDerivesTheSameFingerprint(t *testing.T) {
	want := fingerprints(t)
	if os.Getenv(printVariable) != "" {
		fmt.Println(strings.Join(want, "\n"))
		return
	}
	for _, level := range cpu.Levels() {
		other := process.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		other.Env = append(os.Environ(), printVariable+"=1", "OUTCORE_KERNELS="+level.String())
		out, err := other.Output()
		require.NoError(t, err, "%s", out)
		require.Equal(t, want, regexp.MustCompile(`(?m)^plan .*`).FindAllString(string(out), -1),
			"with %v kernels; a field of an op that depends on the process needs the tag `fingerprint:\"-\"`", level)
	}
}

// BenchmarkFingerprint should take as long for a part whatever their number.
func BenchmarkFingerprint(b *testing.B) {
	for _, parts := range []int{256, 4096} {
		b.Run(fmt.Sprint(parts), func(b *testing.B) {
			plan, _, err := ops.Compile(ops.Request{
				Program: fmt.Sprintf("concatenate(split(sort(arange(2**24)), %d)[::-1])", parts), Budget: 8 << 20, Outputs: []ops.Output{{}},
			})
			require.NoError(b, err)
			for b.Loop() {
				exec.FingerprintOf(plan)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*parts), "µs/part")
		})
	}
}
