package crc

import (
	"github.com/klauspost/cpuid/v2"

	"outcore/internal/exec/kernel/cpu"
)

var hasKernel = cpu.Best() >= cpu.AVX512 && cpuid.CPU.Supports(cpuid.VPCLMULQDQ)

//go:noescape
func fold(remainder uint32, p *byte, steps int) uint32
