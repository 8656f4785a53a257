//go:build !amd64

package fourier

import "outcore/internal/exec/kernel/cpu"

func vectorPass(cpu.Level, int) func(*pass) { return nil }

func vectorUntangle(cpu.Level) func(*mirrors) { return nil }
