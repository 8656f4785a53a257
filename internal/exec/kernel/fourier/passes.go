package fourier

import "outcore/internal/exec/kernel/cpu"

// pass is one step of a transform, from x to y. For each j below length, it takes the runs j, j+length, j+2*length and so
// on of x through a butterfly, multiplies output k by roots[j*k*stride], and writes that as the run radix*j + k of y.
type pass struct {
	x, y        []complex128
	length, run int
	roots       []complex128
	stride      int
}

func (p pass) apply(radix int, level cpu.Level) {
	switch kernel := vectorPass(level, radix); {
	case kernel != nil && p.run%vectorLength == 0:
		kernel(&p)
	case radix == 2:
		p.radix2()
	case radix == 4:
		p.radix4()
	default:
		p.odd(radix)
	}
}

// vectorLength is how many elements of a run the assembly takes at a time.
const vectorLength = 2

func (p pass) in(j, k int) []complex128 { return p.x[(j+k*p.length)*p.run:][:p.run] }

func (p pass) out(i int) []complex128 { return p.y[i*p.run:][:p.run] }

func (p pass) radix2() {
	for j := range p.length {
		x0, w := p.in(j, 0), p.roots[j*p.stride]
		x1, y0, y1 := p.in(j, 1)[:len(x0)], p.out(2 * j)[:len(x0)], p.out(2*j + 1)[:len(x0)]
		for i, a := range x0 {
			y0[i], y1[i] = a+x1[i], a-x1[i]
		}
		if j > 0 {
			for i := range y1 {
				y1[i] *= w
			}
		}
	}
}

// turn multiplies by -i.
func turn(z complex128) complex128 { return complex(imag(z), -real(z)) }

func (p pass) radix4() {
	for j := range p.length {
		x0 := p.in(j, 0)
		x1, x2, x3 := p.in(j, 1)[:len(x0)], p.in(j, 2)[:len(x0)], p.in(j, 3)[:len(x0)]
		y0, y1, y2, y3 := p.out(4 * j)[:len(x0)], p.out(4*j + 1)[:len(x0)], p.out(4*j + 2)[:len(x0)], p.out(4*j + 3)[:len(x0)]
		if j == 0 { // its factors are all 1
			for i, a := range x0 {
				evens, odds, evenGap, oddGap := a+x2[i], x1[i]+x3[i], a-x2[i], turn(x1[i]-x3[i])
				y0[i], y1[i], y2[i], y3[i] = evens+odds, evenGap+oddGap, evens-odds, evenGap-oddGap
			}
			continue
		}
		w1, w2, w3 := p.roots[j*p.stride], p.roots[2*j*p.stride], p.roots[3*j*p.stride]
		for i, a := range x0 {
			evens, odds, evenGap, oddGap := a+x2[i], x1[i]+x3[i], a-x2[i], turn(x1[i]-x3[i])
			y0[i], y1[i], y2[i], y3[i] = evens+odds, (evenGap+oddGap)*w1, (evens-odds)*w2, (evenGap-oddGap)*w3
		}
	}
}

func scaled(z complex128, by float64) complex128 { return complex(real(z)*by, imag(z)*by) }

// odd is the pass of an odd radix. Inputs r and radix-r have conjugate factors, so their sum and difference are
// multiplied by real numbers only, and give outputs k and radix-k together.
func (p pass) odd(radix int) {
	half, unit := radix/2, len(p.roots)/radix
	var unity [largestRadix]complex128
	for r := range radix {
		unity[r] = p.roots[r*unit]
	}
	for j := range p.length {
		first, total := p.in(j, 0), p.out(radix*j)
		copy(total, first)
		for r := 1; r <= half; r++ { // the inputs become their sums and differences
			sums, gaps := p.in(j, r)[:len(total)], p.in(j, radix-r)[:len(total)]
			for i := range total {
				sums[i], gaps[i] = sums[i]+gaps[i], turn(gaps[i]-sums[i])
				total[i] += sums[i]
			}
		}
		for k := 1; k <= half; k++ {
			even, odd := p.out(radix*j + k)[:len(first)], p.out(radix*j + radix - k)[:len(first)]
			copy(even, first)
			clear(odd)
			for r := 1; r <= half; r++ {
				sums, gaps, w := p.in(j, r)[:len(even)], p.in(j, radix-r)[:len(even)], unity[r*k%radix]
				for i := range even {
					even[i] += scaled(sums[i], real(w))
					odd[i] += scaled(gaps[i], imag(w))
				}
			}
			up, down := p.roots[j*k*p.stride], p.roots[j*(radix-k)*p.stride]
			for i := range even {
				even[i], odd[i] = (even[i]+odd[i])*up, (even[i]-odd[i])*down
			}
		}
	}
}
