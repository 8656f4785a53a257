// Package cpu says which instruction sets the kernels may use.
package cpu

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"
)

// Level is a family of instruction sets. Each level includes those below it.
type Level int

// The levels, slowest first.
const (
	Go     Level = iota // no assembly
	AVX2                // with FMA, F16C, BMI2 and POPCNT
	AVX512              // F, BW, CD, DQ and VL
)

var names = []string{Go: "go", AVX2: "avx2", AVX512: "avx512"}

func (l Level) String() string { return names[l] }

const variable = "OUTCORE_KERNELS"

var best, errVariable = lower(detect(), os.Getenv(variable))

// Best returns the highest level that the processor has and OUTCORE_KERNELS allows.
func Best() Level { return best }

// Levels returns Go and every other level up to Best, so that a test can compare them.
func Levels() []Level { return []Level{Go, AVX2, AVX512}[:best+1] }

// Check returns an error if OUTCORE_KERNELS is set and names no level.
func Check() error { return errVariable }

func detect() Level {
	switch {
	case runtime.GOARCH != "amd64":
		return Go
	case !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C, cpuid.BMI2, cpuid.POPCNT):
		return Go
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512CD, cpuid.AVX512DQ, cpuid.AVX512VL):
		return AVX2
	}
	return AVX512
}

// lower returns the lower of the processor's level and the named one.
func lower(processor Level, name string) (Level, error) {
	if name == "" {
		return processor, nil
	}
	limit := slices.Index(names, name)
	if limit < 0 {
		return processor, fmt.Errorf("%s is %q; set it to avx512, avx2 or go, or unset it", variable, name)
	}
	return min(processor, Level(limit)), nil
}
