package crc

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyLengthAndStartGiveTheStandardSum(t *testing.T) {
	source, data := rand.NewChaCha8([32]byte{}), make([]byte, 1<<17)
	_, _ = source.Read(data)
	random := rand.New(source)
	for range 5000 {
		p, seed := data[random.IntN(64):][:random.IntN(1<<random.IntN(17))], random.Uint32()
		require.Equal(t, crc32.Update(seed, castagnoli, p), Update(seed, p), "%d bytes", len(p))
	}
}

func BenchmarkPage(b *testing.B) {
	page := make([]byte, 4096)
	for name, update := range map[string]func(){"ours": func() { Update(0, page) }, "standard": func() { crc32.Update(0, castagnoli, page) }} {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(int64(len(page))); b.Loop(); {
				update()
			}
		})
	}
}
