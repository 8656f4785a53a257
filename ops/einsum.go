package ops

import (
	"math"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() { defineVariadic("einsum", "* dtype? optimize?", einsum) }

// labelled is a tensor with a label for each axis. The axes of an ellipsis have labels below zero, from -1 at its end.
type labelled struct {
	x      *expr.Node
	labels []rune
}

const maxOperands = 64

func einsum(c *call) any {
	arguments := c.arg("arrays").each()
	if len(arguments) < 2 || len(arguments) > maxOperands+1 {
		c.fail("einsum takes subscripts and 1 to %d tensors", maxOperands)
	}
	subscripts := arguments[0]
	text, isText := subscripts.data.(string)
	if !isText {
		subscripts.fail("einsum takes its subscripts as a string, such as 'ij,jk->ik', and not as lists")
	}
	left, right, explicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(arguments)-1 {
		subscripts.fail("the subscripts are for %d tensors, and there are %d", len(terms), len(arguments)-1)
	}
	d := chunk.Bool
	for _, argument := range arguments[1:] {
		d = promote(d, argument.tensor().DType)
	}
	d = c.arg("dtype").dtype(d)
	var operands []labelled
	var all []rune
	for i, term := range terms {
		x := c.cast(arguments[i+1].tensor(), d)
		labels := parseLabels(subscripts, term, x.Rank())
		if len(labels) != x.Rank() {
			subscripts.fail("%q is not a label for each of %d axes", term, x.Rank())
		}
		operands, all = append(operands, labelled{x, labels}.withoutRepeats(c)), append(all, labels...)
	}
	slices.Sort(all)
	return contractAll(c, operands, outputLabels(subscripts, right, explicit, all))
}

// parseLabels returns the labels of a term, in which an ellipsis fills up some rank.
func parseLabels(subscripts value, term string, rank int) (labels []rune) {
	before, after, hasEllipsis := strings.Cut(term, "...")
	if bad := strings.IndexFunc(before+after, func(r rune) bool { return r|' ' < 'a' || r|' ' > 'z' }); bad >= 0 {
		subscripts.fail("%.40q is not letters with at most one ellipsis", term)
	}
	labels = []rune(before)
	for count := rank - len(before) - len(after); hasEllipsis && count > 0; count-- {
		labels = append(labels, rune(-count))
	}
	return append(labels, []rune(after)...)
}

// outputLabels returns the labels of the result, given those of all operands in order.
func outputLabels(subscripts value, term string, explicit bool, all []rune) []rune {
	distinct := slices.Compact(slices.Clone(all))
	if !explicit {
		return slices.DeleteFunc(distinct, func(label rune) bool {
			first := slices.Index(all, label)
			return label > 0 && slices.Contains(all[first+1:], label)
		})
	}
	broadcast, _ := slices.BinarySearch(distinct, 0)
	labels := parseLabels(subscripts, term, len(term)-len("...")+broadcast)
	for i, label := range labels {
		if !slices.Contains(all, label) || slices.Contains(labels[:i], label) {
			subscripts.fail("the result's label %q is given twice, or is in no operand", label)
		}
	}
	if broadcast > 0 && !slices.Contains(labels, -1) {
		subscripts.fail("the result needs an ellipsis, as an operand's stands for some axes")
	}
	return labels
}

// withoutRepeats takes the diagonal of the axes that have one label.
func (l labelled) withoutRepeats(c *call) labelled {
	for second, label := range l.labels {
		if first := slices.Index(l.labels, label); first < second {
			if l.x.Shape[first] != l.x.Shape[second] {
				c.fail("the label %q is on axes of %d and %d elements", label, l.x.Shape[first], l.x.Shape[second])
			}
			labels := slices.Concat(l.labels[:first], l.labels[first+1:second], l.labels[second+1:], []rune{label})
			return labelled{diagonal(c, l.x, 0, first, second), labels}.withoutRepeats(c)
		}
	}
	return l
}

func (l labelled) has(label rune) bool { return slices.Contains(l.labels, label) }

// arranged returns the tensor with its axes in the order of some labels, and an axis of 1 for each that it lacks.
func (l labelled) arranged(c *call, labels []rune) *expr.Node {
	own, dims := expr.Dims(l.x), slices.Repeat([]expr.Dim{{Len: 1}}, len(labels))
	for axis, label := range labels {
		if l.has(label) {
			dims[axis] = own[slices.Index(l.labels, label)]
		}
	}
	return c.view("", l.x, nil, dims)
}

// summedTo sums over the labels that are not needed, in the tensor's own type.
func (l labelled) summedTo(c *call, needed func(rune) bool) labelled {
	var axes chunk.Shape
	var kept []rune
	for axis, label := range l.labels {
		if needed(label) {
			kept = append(kept, label)
		} else {
			axes = append(axes, int64(axis))
		}
	}
	if axes == nil {
		return l
	}
	return labelled{c.cast(c.use("sum", l.x, axes), l.x.DType), kept}
}

// contractAll multiplies two operands at a time, always those whose product is smallest.
func contractAll(c *call, operands []labelled, output []rune) *expr.Node {
	lengths := labelLengths(c, operands)
	neededBeside := func(i, j int) func(rune) bool {
		return func(label rune) bool {
			for k, other := range operands {
				if k != i && k != j && other.has(label) {
					return true
				}
			}
			return slices.Contains(output, label)
		}
	}
	for len(operands) > 1 {
		first, second, least := 0, 1, math.Inf(1)
		for j, b := range operands {
			for i, a := range operands[:j] {
				size, needed := 1.0, neededBeside(i, j)
				for _, label := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.labels, b.labels)))) {
					if needed(label) {
						size *= float64(lengths[label])
					}
				}
				if size < least {
					first, second, least = i, j, size
				}
			}
		}
		operands[first] = contract(c, operands[first], operands[second], neededBeside(first, second))
		operands = slices.Delete(operands, second, second+1)
	}
	return operands[0].summedTo(c, neededBeside(0, 0)).arranged(c, output)
}

// labelLengths returns the length of each label. It drops an operand's axis of length 1 that is broadcast to another.
func labelLengths(c *call, operands []labelled) map[rune]int64 {
	lengths := map[rune]int64{}
	for _, operand := range operands {
		for axis, label := range operand.labels {
			n := operand.x.Shape[axis]
			if known, seen := lengths[label]; !seen || known == 1 {
				lengths[label] = n
			} else if n != known && n != 1 {
				c.fail("%s cannot pair axes of %d and %d elements", c.name, known, n)
			}
		}
	}
	for i, operand := range operands {
		labels := slices.DeleteFunc(slices.Clone(operand.labels), func(label rune) bool {
			return operand.x.Shape[slices.Index(operand.labels, label)] != lengths[label]
		})
		operands[i] = labelled{operand.arranged(c, labels), labels}
	}
	return lengths
}

// contract multiplies two operands, and sums over the labels that are not needed.
func contract(c *call, a, b labelled, needed func(rune) bool) labelled {
	a = a.summedTo(c, func(label rune) bool { return needed(label) || b.has(label) })
	b = b.summedTo(c, func(label rune) bool { return needed(label) || a.has(label) })
	var batch, rows, inner []rune
	for _, label := range a.labels {
		switch {
		case !b.has(label):
			rows = append(rows, label)
		case needed(label):
			batch = append(batch, label)
		default:
			inner = append(inner, label)
		}
	}
	columns := slices.DeleteFunc(slices.Clone(b.labels), a.has)
	if inner == nil || len(rows)+len(columns) == 0 { // no element is used in more than one sum
		labels := slices.Concat(a.labels, columns)
		return labelled{c.use("multiply", a.arranged(c, labels), b.arranged(c, labels)), labels}.summedTo(c, needed)
	}
	x, y := a.arranged(c, slices.Concat(batch, rows, inner)), b.arranged(c, slices.Concat(batch, inner, columns))
	lead, high, wide := x.Shape[:len(batch)], x.Shape[len(batch):][:len(rows)], y.Shape[len(batch)+len(inner):]
	deep := y.Shape[len(batch):][:len(inner)].Size()
	product := matmul(c, c.g.Reshape(x, slices.Concat(lead, chunk.Shape{high.Size(), deep})), c.g.Reshape(y, slices.Concat(lead, chunk.Shape{deep, wide.Size()})))
	return labelled{c.g.Reshape(product, slices.Concat(lead, high, wide)), slices.Concat(batch, rows, columns)}
}
