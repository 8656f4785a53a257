//go:build !amd64

package taps

import "outcore/internal/exec/kernel/cpu"

func assembly(cpu.Level, Pairing) func(*line) { return nil }
