package kernel

// packWords is packWordsScalar in SSE2, which every amd64 has.
//
//go:noescape
func packWords(words []uint64, mask []byte)
