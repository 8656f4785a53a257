package elementwise

import "fmt"

// Bound returns the kernel that counts the negative ones among int64 indices into some length from its end. An index
// that is out of bounds, or would be with reach added, fails the task that meets it.
func Bound(length, reach int64) Kernel {
	return unary(func(d, indices []int64) {
		for i, index := range indices {
			switch {
			case index < -length || index >= length:
				panic(domainError{fmt.Errorf("index %d is out of bounds for a length of %d", index, length)})
			case index >= length-reach:
				panic(domainError{fmt.Errorf("index %d is out of bounds for a length of %d", index+reach, length)})
			case index < 0:
				index += length
			}
			d[i] = index
		}
	})
}
