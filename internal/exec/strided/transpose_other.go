//go:build !amd64

package strided

import "unsafe"

// transpose copies as many of a plane's rows and columns as a vector kernel can: here none.
func transpose(_, _ unsafe.Pointer, _ int64, _, _ loop) (rows, columns int64) { return 0, 0 }

// shuffle copies a plane with a very short axis if a vector kernel can: here never.
func shuffle(_, _ unsafe.Pointer, _ int64, _, _ loop) bool { return false }
