package gemm

import "outcore/internal/exec/kernel/cpu"

// useAssembly replaces the kernels for floats by those of a level.
func (k *kernels) useAssembly(level cpu.Level) {
	if level == cpu.Go {
		return
	}
	if k.size == 4 {
		k.same.copy, k.same.transpose = copy32To32, transpose32To32
	} else {
		k.same.copy, k.same.transpose, k.same.dots, k.same.addLines = copy64To64, transpose64To64, dots64, addLines64
		k.widening.copy, k.widening.transpose, k.widening.dots, k.widening.addLines = copy32To64, transpose32To64, dots32, addLines32
	}
	switch {
	case level == cpu.AVX2 && k.size == 4:
		k.height, k.width, k.whole, k.edges = 6, 16, tile32AVX2, []func(*tiles){edge32x1AVX2, edge32x2AVX2}
	case level == cpu.AVX2:
		k.height, k.width, k.whole, k.edges = 6, 8, tile64AVX2, []func(*tiles){edge64x1AVX2, edge64x2AVX2}
	case k.size == 4:
		k.height, k.width, k.whole, k.edges = 8, 48, tile32AVX512, []func(*tiles){edge32x1AVX512, edge32x2AVX512, edge32x3AVX512}
	default:
		k.height, k.width, k.whole, k.edges = 8, 24, tile64AVX512, []func(*tiles){edge64x1AVX512, edge64x2AVX512, edge64x3AVX512}
	}
}

func edge32x1AVX2(p *tiles)
func edge32x1AVX512(p *tiles)
func edge32x2AVX2(p *tiles)
func edge32x2AVX512(p *tiles)
func edge32x3AVX512(p *tiles)
func edge64x1AVX2(p *tiles)
func edge64x1AVX512(p *tiles)
func edge64x2AVX2(p *tiles)
func edge64x2AVX512(p *tiles)
func edge64x3AVX512(p *tiles)
func tile32AVX2(p *tiles)
func tile32AVX512(p *tiles)
func tile64AVX2(p *tiles)
func tile64AVX512(p *tiles)
func copy32To32(p *plane)
func copy32To64(p *plane)
func copy64To64(p *plane)
func transpose32To32(p *plane)
func transpose32To64(p *plane)
func transpose64To64(p *plane)
func addLines32(p *lines)
func addLines64(p *lines)
func dots32(p *lines)
func dots64(p *lines)
