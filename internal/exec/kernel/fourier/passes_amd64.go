package fourier

import "outcore/internal/exec/kernel/cpu"

// vectorPass returns the assembly for a radix, or nil if the level has none.
func vectorPass(level cpu.Level, radix int) func(*pass) {
	switch {
	case level >= cpu.AVX2 && radix == 2:
		return radix2AVX2
	case level >= cpu.AVX2 && radix == 4:
		return radix4AVX2
	}
	return nil
}

func vectorUntangle(level cpu.Level) func(*mirrors) {
	if level >= cpu.AVX2 {
		return untangleAVX2
	}
	return nil
}

func radix2AVX2(p *pass)
func radix4AVX2(p *pass)
func untangleAVX2(p *mirrors)
