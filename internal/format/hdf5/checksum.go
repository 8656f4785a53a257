package hdf5

import (
	"encoding/binary"
	"math/bits"
)

const checksumBytes = 4

// lookup3 is Bob Jenkins's hash of that name, which is the checksum of newer structures and the key of names.
func lookup3(data []byte) uint32 {
	seed := 0xdeadbeef + uint32(len(data))
	if len(data) == 0 {
		return seed
	}
	a, b, c := seed, seed, seed
	add := func(block []byte) {
		a += binary.LittleEndian.Uint32(block)
		b += binary.LittleEndian.Uint32(block[4:])
		c += binary.LittleEndian.Uint32(block[8:])
	}
	for ; len(data) > 12; data = data[12:] {
		add(data)
		for _, by := range [...]int{4, 6, 8, 16, 19, 4} {
			a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, by)
		}
	}
	var last [12]byte
	copy(last[:], data)
	add(last[:])
	for _, by := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, by), a
	}
	return b
}

// checksumMatches is a variable so that fuzzing can get past it.
var checksumMatches = func(data []byte, checksum uint32) bool { return lookup3(data) == checksum }

// verifyChecksum checks a structure that ends with the checksum of the rest.
func verifyChecksum(data []byte) {
	end := len(data) - checksumBytes
	if end < 0 || !checksumMatches(data[:end], binary.LittleEndian.Uint32(data[end:])) {
		damaged("a checksum of its metadata is wrong")
	}
}
