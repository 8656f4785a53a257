package tiff

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// unknownAxis is tifffile's letter for an axis that has no name.
const unknownAxis = "Q"

// source is an open series.
type source struct {
	elements
	dimensions []string
	planes     int64
}

type elements interface {
	format.Source
	format.Prefetcher
}

// chunked is a series that is read a segment at a time.
type chunked struct {
	*format.Chunks
	*format.File
}

// IsSlice implements format.Image.
func (s source) IsSlice() bool { return s.planes == 1 }

// Description names the axes by their letters.
func (s source) Description() format.Description { return format.Description{Dimensions: s.dimensions} }

// placeAxes returns which axis of a series' shape each axis of its pages is, or -1 for one of length 1 that it lacks.
func placeAxes(c *coding, shape chunk.Shape) (places [pageAxes]int, fits bool) {
	next := len(shape) - 1
	for axis := pageAxes - 1; axis >= 0; axis-- {
		length := c.lengths[axis]
		for length != 1 && next >= 0 && shape[next] == 1 {
			next--
		}
		places[axis] = -1
		if inPlane := axis == axisX || axis == axisY; next >= 0 && shape[next] == length && (length != 1 || inPlane) {
			places[axis], next = next, next-1
		} else if length != 1 {
			return places, false
		}
	}
	return places, c.size() > 0
}

func (s *series) open() (format.Source, error) {
	head := s.pages[0]
	filters, err := head.filters()
	if err != nil {
		return nil, err
	}
	d, _ := head.dtype() // filters has checked it
	array := format.Array{Stored: exec.Layout{DType: d, Shape: s.shape}, BigEndian: head.bigEndian}
	if err := s.shape.Check(d); err != nil {
		return nil, err
	} else if s.shape.Size() == 0 {
		return source{elements: format.Dense{File: head.file.from, Array: array}}, nil
	}
	places, fits := placeAxes(&head.coding, s.shape)
	if !fits || slices.ContainsFunc(s.pages, func(g *page) bool { return g.coding != head.coding }) {
		return nil, errors.New("its pages differ in their size, type or compression; " + tryPages)
	}
	opened := source{dimensions: s.dimensions(places), planes: s.shape.Size() / head.size()}
	if given := int64(len(s.pages)); given != opened.planes && (given > 1 || head.start == 0) {
		return nil, fmt.Errorf("its metadata describes %d images, and it has %d; %s", opened.planes, given, tryPages)
	}
	if s.isInOnePiece() {
		array.Offset = head.file.base + head.start
		opened.elements = format.Dense{File: head.file.from, Array: array}
		return opened, array.Check(head.file.base + head.file.size)
	}
	m, err := s.mapSegments(places, filters)
	if err != nil {
		return nil, err
	}
	array.Stored.Cell, array.Stored.Packed = m.cell, len(filters) > 0
	opened.elements = chunked{File: head.file.from, Chunks: &format.Chunks{
		Stored: array.Stored, BigEndian: head.bigEndian && !head.decodesRows(), Fill: parseNoData(s.noData, d), Map: m, File: head.file.from,
	}}
	return opened, nil
}

func (s *series) isInOnePiece() bool {
	head := s.pages[0]
	for i, g := range s.pages {
		if g.start == 0 || g.file != head.file || g.start != head.start+int64(i)*head.bytes() {
			return false
		}
	}
	return true
}

func (s *series) dimensions(places [pageAxes]int) []string {
	names := make([]string, len(s.shape))
	for axis, place := range places {
		if place >= 0 {
			names[place] = pageLetters[axis : axis+1]
		}
	}
	for axis := range len(s.axes) {
		letter := s.axes[axis : axis+1]
		if names[axis] = letter; letter == unknownAxis || strings.Count(s.axes, letter) > 1 || letter < "A" || letter > "z" {
			names[axis] = ""
		}
	}
	return names
}

// parseNoData returns the element that GDAL's tag gives, or zero if a dtype has no such value.
func parseNoData(text string, d chunk.DType) []byte {
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", "."), 64)
	element := convert.To(d, chunk.Float64, x)
	if back := convert.From[float64](chunk.Float64, d, element)[0]; err != nil || back != x && (d.Kind() != chunk.Float || math.IsInf(back, 0)) {
		clear(element)
	}
	return element
}

// segmentMap is the format.ChunkMap of a series. A chunk is a strip or a tile.
type segmentMap struct {
	pages   []*page
	coding  coding
	filters []format.Filter
	cell    chunk.Shape
	// A step along an axis of the grid of chunks is some pages, or some segments of a page.
	pageSteps, segmentSteps []int64
	rowAxis                 int
	// whole says that each page lies in one piece, and is cut into strips anew, whatever its own are.
	whole bool
}

func (s *series) mapSegments(places [pageAxes]int, filters []format.Filter) (*segmentMap, error) {
	m := &segmentMap{
		pages: s.pages, coding: s.pages[0].coding, filters: filters, cell: strided.Ones(len(s.shape)), rowAxis: places[axisY],
		pageSteps: make([]int64, len(s.shape)), segmentSteps: make([]int64, len(s.shape)),
		whole: !slices.ContainsFunc(s.pages, func(g *page) bool { return g.start == 0 }),
	}
	if m.whole {
		m.coding.segment[axisY] = min(max(format.RemoteBytes/m.coding.rowBytes(), 1), m.coding.lengths[axisY])
	}
	grid := m.coding.grid()
	for axis, place := range places {
		if length := m.coding.segment[axis]; length < 1 || place < 0 && length > 1 {
			return nil, fmt.Errorf("its tiles of %v do not fit its shape %v", chunk.Shape(m.coding.segment[axisZ:axisSample]), s.shape)
		} else if place >= 0 {
			m.cell[place], m.segmentSteps[place] = length, grid[axis+1:].Size()
		}
	}
	for axis, step := len(s.shape)-1, int64(1); axis >= 0; axis-- {
		if m.segmentSteps[axis] == 0 {
			m.pageSteps[axis], step = step, step*s.shape[axis]
		}
	}
	for i, g := range s.pages {
		sized := int64(g.sizes.count) >= grid.Size() || g.sizes.count == 0 && g.compression == compressionNone
		if !m.whole && (int64(g.offsets.count) < grid.Size() || !sized) {
			return nil, malformed("page %d has %d strips or tiles, and its size needs %d", i, min(g.offsets.count, g.sizes.count), grid.Size())
		}
	}
	return m, m.checkLast(grid)
}

// checkLast finds out before a job starts that the file has been cut short, if it was written in order.
func (m *segmentMap) checkLast(grid chunk.Shape) error {
	rows := m.coding.lengths[axisY] - (grid[axisY]-1)*m.coding.segment[axisY]
	_, err := m.find(m.pages[len(m.pages)-1], grid.Size()-1, rows)
	return err
}

// Locate implements format.ChunkMap.
func (m *segmentMap) Locate(_ context.Context, index []int64, _ *format.ChunkReader) (format.Chunk, error) {
	var number, segment int64
	for axis, i := range index {
		number, segment = number+i*m.pageSteps[axis], segment+i*m.segmentSteps[axis]
	}
	rows := m.coding.segment[axisY]
	if m.rowAxis >= 0 {
		rows = min(rows, m.coding.lengths[axisY]-index[m.rowAxis]*rows)
	}
	return m.find(m.pages[number], segment, rows)
}

// find returns a segment that has some rows of the image. A strip has no others, and a tile is padded.
func (m *segmentMap) find(g *page, segment, rows int64) (k format.Chunk, err error) {
	c := &m.coding
	if k.Filters = m.filters; c.tiled {
		rows = c.segment[axisZ] * c.segment[axisY]
	} else if rows < c.segment[axisY] {
		k.Shape = m.cell.With(m.rowAxis, rows)
	}
	plain := rows * c.rowBytes()
	if k.Length = plain; m.whole {
		strips := strided.CeilDiv(c.lengths[axisY], c.segment[axisY])
		k.Offset = g.start + (segment/strips*c.lengths[axisY]+segment%strips*c.segment[axisY])*c.rowBytes()
	} else if k.Offset, err = g.file.lookUp(g.offsets, segment); err == nil && g.sizes.count > 0 {
		k.Length, err = g.file.lookUp(g.sizes, segment)
	}
	if c.compression == compressionNone {
		k.Length = min(k.Length, plain)
	}
	if k.Absent = k.Offset == 0 || k.Length == 0; err == nil && !k.Absent {
		err = g.file.check(k.Offset, k.Length)
	}
	k.Offset += g.file.base
	return k, err
}
