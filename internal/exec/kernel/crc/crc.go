// Package crc computes CRC-32C. Every byte of a block, a spill or a transfer is summed at least twice, and with vectors
// that takes a third of the time that hash/crc32 does.
package crc

import "hash/crc32"

//go:generate go run ./gen crc_amd64.s

// stepBytes is what the kernel takes at a time.
const stepBytes = 256

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Update continues a CRC-32C.
func Update(crc uint32, p []byte) uint32 {
	if whole := len(p) &^ (stepBytes - 1); whole > 0 && hasKernel {
		crc, p = ^fold(^crc, &p[0], whole/stepBytes), p[whole:]
	}
	return crc32.Update(crc, castagnoli, p)
}
