//go:build !amd64

package crc

const hasKernel = false

func fold(uint32, *byte, int) uint32 { panic("there is no kernel") }
