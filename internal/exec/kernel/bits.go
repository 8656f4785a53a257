package kernel

import "encoding/binary"

// PackBits writes a bit for each byte of a mask, lowest first, which is set if the byte is not zero. The last word is
// filled up with zeros.
func PackBits(words []uint64, mask []byte) {
	whole := len(mask) / 64
	packWords(words[:whole], mask[:64*whole])
	if rest := mask[64*whole:]; len(rest) > 0 {
		var last [64]byte
		copy(last[:], rest)
		packWordsScalar(words[whole:][:1], last[:])
	}
}

// packWordsScalar is PackBits for 64 bytes to each word.
func packWordsScalar(words []uint64, mask []byte) {
	const low, high, gather = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080, 0x0002040810204081
	for i := range words {
		var word uint64
		for at := 64 * i; at < 64*(i+1); at += 8 {
			eight := binary.LittleEndian.Uint64(mask[at:])
			tops := ((eight&low + low) | eight) & high // the top bit of each byte that is not zero
			word = word>>8 | tops*gather&(0xff<<56)
		}
		words[i] = word
	}
}
