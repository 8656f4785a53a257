package cuda

import (
	"math/rand/v2"
	"time"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/gemm"
	"outcore/internal/exec/strided"
)

// Rates are how fast a card and the threads that share it do one kind of work, from host memory to host memory.
type Rates struct{ Card, CPU float64 }

// sampleBytes is about the most that a measurement works on.
const sampleBytes = 32 << 20

// fastest returns the seconds of the quickest of a few runs. The first also pins the buffers, and loads the kernels.
func fastest(prepare, run func()) float64 {
	least := time.Hour
	for range 3 {
		prepare()
		began := time.Now()
		run()
		least = min(least, time.Since(began))
	}
	return least.Seconds()
}

// SortRates measures bytes a second, in memory that is free meanwhile. The threads check the card's results at once, and
// take turns on the card itself.
func (s *Session) SortRates(memory []byte, threads int) (r Rates, err error) {
	count := min(int64(len(memory))/2, sampleBytes) / 4
	words, scratch := kernel.Words{Data: memory[:4*count], Width: 4}, kernel.Words{Data: memory[4*count : 8*count], Width: 4}
	shuffle := func() { _, _ = rand.NewChaCha8([32]byte{}).Read(words.Data) }
	lane := min(count, 1<<20) // as long as the CPU's buckets are
	r.CPU = float64(threads) * float64(4*lane) / fastest(shuffle, func() { kernel.Sort(words.Slice(0, lane), scratch, lane, 0, lane) })
	var ran bool
	whole := fastest(shuffle, func() { ran, err = s.Sort(words, count) })
	checks := fastest(func() {}, func() { _, _, _ = checksum(words), checksum(words), isSorted(words, count) })
	if ran {
		r.Card = float64(4*count) / max(whole-checks, whole/float64(threads))
	}
	return r, err
}

// ProductRates measures operations a second, in memory that is free meanwhile.
func (s *Session) ProductRates(memory []byte, threads int) (r Rates, err error) {
	side := int64(1024)
	for 4*4*side*side > int64(len(memory)) {
		side /= 2
	}
	matrix := func(i int64) strided.Array {
		return strided.Dense(memory[i*4*side*side:][:4*side*side], 4, chunk.Shape{side, side})
	}
	clear(memory[:4*4*side*side])
	c, a, b, operations := matrix(0), matrix(1), matrix(2), float64(2*side*side*side)
	onCPU := gemm.New(cpu.Best(), chunk.Float32, matrix(3).Data)
	r.CPU = float64(threads) * operations / fastest(func() {}, func() { onCPU.Multiply(c, a, b, false) })
	ran, err := s.Multiplies()
	if ran {
		r.Card = operations / fastest(func() {}, func() { ran, err = s.Multiply(c.Data, exec.Product{Rows: a, Columns: b}) })
	}
	if !ran {
		r.Card = 0
	}
	return r, err
}
