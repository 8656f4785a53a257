package taps

import "outcore/internal/exec/kernel/cpu"

// assembly returns the kernel of a level, or nil if it has none.
func assembly(level cpu.Level, p Pairing) func(*line) {
	switch level {
	case cpu.AVX2:
		return []func(*line){singleAVX2, addedAVX2, subtractedAVX2}[p]
	case cpu.AVX512:
		return []func(*line){singleAVX512, addedAVX512, subtractedAVX512}[p]
	}
	return nil
}

func singleAVX2(p *line)
func addedAVX2(p *line)
func subtractedAVX2(p *line)
func singleAVX512(p *line)
func addedAVX512(p *line)
func subtractedAVX512(p *line)
