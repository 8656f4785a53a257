package chunk

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MaxRank is the greatest number of axes that a tensor may have.
const MaxRank = 32

// Shape is a length for each axis.
type Shape []int64

// Size returns the number of elements. It does not overflow for a shape that passed Check.
func (s Shape) Size() int64 {
	size := int64(1)
	for _, n := range s {
		size *= n
	}
	return size
}

// Check reports whether a tensor of this shape and type can be addressed. As in NumPy, an empty axis does not excuse
// the others.
func (s Shape) Check(d DType) error {
	if len(s) > MaxRank {
		return fmt.Errorf("rank %d is above the limit of %d axes", len(s), MaxRank)
	}
	bytes := max(d.Size(), 1)
	for _, n := range s {
		if n < 0 {
			return fmt.Errorf("shape %v has a negative length", s)
		}
		if n > math.MaxInt64/bytes {
			return fmt.Errorf("shape %v of %v is too large: its size in bytes overflows int64", s, d)
		}
		bytes *= max(n, 1)
	}
	return nil
}

// With returns a copy in which one axis has another length.
func (s Shape) With(axis int, n int64) Shape {
	s = slices.Clone(s)
	s[axis] = n
	return s
}

// String writes the shape as Python writes a tuple.
func (s Shape) String() string {
	parts := make([]string, len(s))
	for i, n := range s {
		parts[i] = strconv.FormatInt(n, 10)
	}
	if len(s) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// MarshalJSON writes a list, also for rank 0.
func (s Shape) MarshalJSON() ([]byte, error) { return json.Marshal(append([]int64{}, s...)) }
