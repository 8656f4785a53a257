package tiff

import (
	"cmp"
	"fmt"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Formats of a sample.
const (
	sampleUnsigned       = 1
	sampleSigned         = 2
	sampleFloat          = 3
	sampleUntyped        = 4
	sampleComplexInteger = 5
	sampleComplex        = 6
)

// Photometric interpretations.
const (
	photometricGrey  = 1
	photometricRGB   = 2
	photometricYCbCr = 6
)

// The axes that a page may have, from the outermost. Its samples are along the first or the last.
const (
	axisPlane = iota
	axisZ
	axisY
	axisX
	axisSample
	pageAxes
)

const pageLetters = "SZYXS"

// coding is all that decoding a page's segments depends on.
type coding struct {
	lengths, segment       [pageAxes]int64
	tiled, bigEndian       bool
	bits, sampleFormat     int64
	compression, predictor int64
	lowBitsFirst           bool
	// unsupported names a feature that keeps it from being read.
	unsupported string
}

// image is what the pages of one series have in common, if no metadata says which those are.
type image struct {
	coding
	photometric, extraSample int64
	sampleAxis               int // or -1
}

// page is an image in a file.
type page struct {
	*image
	file           *file
	directory      int64
	offsets, sizes values // of its segments
	start          int64  // of its elements, if they are stored as they are and in one piece; else 0
}

// pageAt reads the page whose directory is at an offset. It returns nil only after an error.
func (p *parser) pageAt(offset int64) *page {
	if known := p.parsed[offset]; known != nil {
		return known
	} else if p.used.pages++; p.used.pages > maxPages {
		p.fail(fmt.Errorf("it has more pages than the limit of %d", maxPages))
	}
	d := p.directory(offset)
	g := &page{
		image: p.intern(p.readImage(d)), file: p.file, directory: offset,
		offsets: cmp.Or(d.find(tagTileOffsets), d.find(tagStripOffsets)), sizes: cmp.Or(d.find(tagTileBytes), d.find(tagStripBytes)),
	}
	if g.start = p.findStart(g); p.err != nil {
		return nil
	} else if g.start == 0 {
		p.keepTables(g)
	}
	p.parsed[offset] = g
	return g
}

// pages returns some pages of the chain, which has them, or nil after an error.
func (p *parser) pages(first, count int64) (pages []*page) {
	for i := first; i < first+count && p.reaches(i); i++ {
		pages = append(pages, p.pageAt(p.chain[i]))
	}
	if p.err != nil {
		return nil
	}
	return pages
}

func (p *parser) intern(m image) *image {
	if p.used.images == nil {
		p.used.images = map[image]*image{}
	}
	if p.used.images[m] == nil {
		if kept := m; len(p.used.images) < maxImages {
			p.used.images[m] = &kept
		} else {
			p.fail(fmt.Errorf("its pages are of more kinds than the limit of %d", maxImages))
		}
	}
	return p.used.images[m]
}

func (p *parser) readImage(d directory) image {
	get := func(tag uint16, absent int64) int64 { return p.integerOr(d, tag, absent) }
	m := image{photometric: get(tagPhotometric, 0), extraSample: get(tagExtraSamples, -1), sampleAxis: -1}
	m.coding = coding{
		lengths: [pageAxes]int64{1, get(tagDepth, 1), get(tagLength, 0), get(tagWidth, 0), 1},
		tiled:   d.has(tagTileWidth), bigEndian: p.order.Uint16([]byte{0, 1}) == 1, lowBitsFirst: get(tagFillOrder, 1) == 2,
		bits: get(tagBits, 1), sampleFormat: get(tagSampleFormat, sampleUnsigned), compression: get(tagCompression, 1), predictor: get(tagPredictor, 1),
	}
	samples := get(tagSamples, 1)
	if samples > 1 || m.photometric == photometricRGB {
		if m.sampleAxis = axisPlane; get(tagPlanar, 1) == 1 {
			m.sampleAxis = axisSample
		}
		m.lengths[m.sampleAxis] = samples
	}
	m.segment = [pageAxes]int64{1, 1, m.lengths[axisY], m.lengths[axisX], m.lengths[axisSample]}
	if m.tiled {
		m.segment[axisZ], m.segment[axisY], m.segment[axisX] = get(tagTileDepth, 1), get(tagTileLength, 0), get(tagTileWidth, 0)
	} else if d.find(tagRowsPerStrip).count == 1 {
		m.segment[axisY] = min(cmp.Or(get(tagRowsPerStrip, 0), m.lengths[axisY]), m.lengths[axisY])
	}
	for _, shape := range []chunk.Shape{m.lengths[:], m.segment[:]} {
		p.fail(shape.Check(chunk.Complex128))
	}
	subsampling := d.find(tagSubsampling)
	switch {
	case !p.allEqual(d.find(tagBits), samples) || !p.allEqual(d.find(tagSampleFormat), samples):
		m.unsupported = "samples of different types in one pixel"
	case m.photometric == photometricYCbCr && (subsampling.count < 2 || p.element(subsampling, 0) != 1 || p.element(subsampling, 1) != 1):
		m.unsupported = "subsampled YCbCr colours"
	}
	return m
}

// allEqual reports whether the first values of a tag are.
func (p *parser) allEqual(v values, first int64) bool {
	for i := int64(1); i < min(int64(v.count), first) && p.err == nil; i++ {
		if p.element(v, i) != p.element(v, 0) {
			return false
		}
	}
	return true
}

// findStart returns a page's start.
func (p *parser) findStart(g *page) int64 {
	if p.err != nil || !g.isPlain() || g.tiled || g.size() == 0 || g.offsets.count == 0 {
		return 0
	}
	start, strips := p.element(g.offsets, 0), g.grid()[axisY]
	if g.offsets.count == 1 {
		return max(start, 0)
	} else if int64(g.offsets.count) < g.grid().Size() {
		return 0
	}
	for i := range g.grid().Size() {
		row := i/strips*g.lengths[axisY] + i%strips*g.segment[axisY]
		if p.element(g.offsets, i) != start+row*g.rowBytes() || p.err != nil {
			return 0
		}
	}
	return max(start, 0)
}

// size returns the number of elements.
func (c *coding) size() int64 { return chunk.Shape(c.lengths[:]).Size() }

// bytes returns the size of a plain page.
func (c *coding) bytes() int64 { return c.size() * (c.bits / 8) }

// grid returns the number of segments along each axis.
func (c *coding) grid() chunk.Shape {
	grid := make(chunk.Shape, pageAxes)
	for axis := range grid {
		grid[axis] = strided.CeilDiv(c.lengths[axis], max(c.segment[axis], 1))
	}
	return grid
}

// rowBytes returns the size of a row of a segment, before it is compressed.
func (c *coding) rowBytes() int64 {
	samples := c.segment[axisX] * c.segment[axisSample]
	return samples/8*c.bits + strided.CeilDiv(samples%8*c.bits, 8)
}

// isPlain reports whether the elements are stored as they are, but for the order of their bytes.
func (c *coding) isPlain() bool {
	d, err := c.dtype()
	return err == nil && c.bits == 8*d.Size() && c.compression == compressionNone && c.predictor == predictorNone && !c.lowBitsFirst
}

// dtype returns the type that the samples are read in.
func (c *coding) dtype() (d chunk.DType, err error) {
	if c.unsupported != "" {
		return 0, fmt.Errorf("it has %s, which are not supported", c.unsupported)
	}
	kinds := [...]chunk.Kind{sampleUnsigned: chunk.Unsigned, chunk.Signed, chunk.Float, chunk.Unsigned, chunk.Complex, chunk.Complex}
	var kind chunk.Kind
	if c.sampleFormat >= 0 && c.sampleFormat < int64(len(kinds)) {
		kind = kinds[c.sampleFormat]
	}
	size := c.bits / 8
	switch {
	case kind == chunk.Unsigned && c.bits == 1:
		return chunk.Bool, nil
	case kind == chunk.Unsigned && c.bits > 1 && c.bits <= 32:
		for size = 1; 8*size < c.bits; {
			size *= 2
		}
	case c.bits%8 != 0:
		size = 0
	case c.sampleFormat == sampleComplexInteger && size <= 8:
		size *= 2
	case c.sampleFormat == sampleComplexInteger:
		size = 0
	}
	if d, ok := chunk.DTypeOf(kind, size); ok {
		return d, nil
	}
	return 0, fmt.Errorf("its samples of %d bits in sample format %d are not supported", c.bits, c.sampleFormat)
}

// shape returns the lengths of the axes that a page has, and their letters.
func (m *image) shape() (shape chunk.Shape, letters string) {
	var names strings.Builder
	for axis, length := range m.lengths {
		if axis == axisY || axis == axisX || axis == m.sampleAxis || length != 1 {
			shape = append(shape, length)
			names.WriteByte(pageLetters[axis])
		}
	}
	return shape, names.String()
}
