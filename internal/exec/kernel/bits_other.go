//go:build !amd64

package kernel

func packWords(words []uint64, mask []byte) { packWordsScalar(words, mask) }
