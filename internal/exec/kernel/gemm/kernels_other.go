//go:build !amd64

package gemm

import "outcore/internal/exec/kernel/cpu"

func (*kernels) useAssembly(cpu.Level) {}
