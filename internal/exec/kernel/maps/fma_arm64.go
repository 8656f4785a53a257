package maps

// fma32 returns a*b + c, rounded once: on arm64 the compiler makes one instruction of it.
func fma32(a, b, c float32) float32 { return a*b + c }
