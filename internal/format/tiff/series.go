package tiff

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// series is pages that make one array: its last axes are theirs, give or take some of length 1.
type series struct {
	shape chunk.Shape
	axes  string // a letter for each, or "" if only the pages' own are known
	// pages is in C order. If the elements of all follow those of the first, it may have only that.
	pages  []*page
	noData string // the value of segments that were never written
	levels []func() (*series, error)
}

// newSeries returns some pages in a shape of their own, without the axes of length 1 that tifffile leaves out.
func (p *parser) newSeries(outer chunk.Shape, letters string, pages []*page) *series {
	inner, innerLetters := pages[0].shape()
	s := &series{pages: pages, noData: p.text(p.directory(pages[0].directory).find(tagNoData))}
	letters += innerLetters
	for axis, length := range slices.Concat(outer, inner) {
		if letter := letters[axis : axis+1]; length != 1 || letter == "X" || letter == "Y" {
			s.shape, s.axes = append(s.shape, length), s.axes+letter
		}
	}
	return s
}

// subpage returns the ith page below one, or nil.
func (p *parser) subpage(g *page, i int64) *page {
	if below := p.directory(g.directory).find(tagSubdirectories); i < int64(below.count) {
		if offset := p.element(below, i); offset >= 8 {
			return p.pageAt(offset)
		}
	}
	return nil
}

// maxLevels bounds the pages below a page that are read.
const maxLevels = 64

// addLevels adds the pyramid that lies below a series' pages. Its function parserOf finds the parser of a page's file.
func (s *series) addLevels(parserOf func(*page) *parser) {
	top := s.pages[0]
	for i := int64(0); i < maxLevels && parserOf(top).subpage(top, i) != nil; i++ {
		s.levels = append(s.levels, func() (*series, error) {
			level := &series{shape: slices.Clone(s.shape), axes: s.axes, noData: s.noData}
			for _, g := range s.pages {
				below := parserOf(g).subpage(g, i)
				if below == nil {
					return nil, errors.Join(errors.New("one of its pages lacks that level"), parserOf(g).err)
				}
				level.pages = append(level.pages, below)
			}
			places, _ := placeAxes(&top.coding, s.shape)
			for axis, place := range places {
				if place >= 0 {
					level.shape[place] = level.pages[0].lengths[axis]
				}
			}
			return level, nil
		})
	}
}

// genericSeries makes a series of each kind of page, in the order in which they first appear.
func (p *parser) genericSeries() (all []*series) {
	var groups [][]*page
	groupOf, seen := map[*image]int{}, map[*page]bool{}
	add := func(g *page) {
		if g == nil || seen[g] || g.size() == 0 && g.offsets.count == 0 {
			return
		} else if _, known := groupOf[g.image]; !known {
			groupOf[g.image], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[g.image]], seen[g] = append(groups[groupOf[g.image]], g), true
	}
	for _, g := range p.pages(0, p.count()) {
		add(g)
		for i := range min(p.directory(g.directory).find(tagSubdirectories).count, maxLevels) {
			add(p.subpage(g, int64(i)))
		}
	}
	if len(groups) == 0 {
		p.fail(errors.New("it holds no image"))
	}
	for _, pages := range groups {
		all = append(all, p.newSeries(chunk.Shape{int64(len(pages))}, "I", pages))
	}
	return gatherPyramids(all)
}

// gatherPyramids makes a series the next level of an earlier one, if it is that at a half, a third or a quarter the size.
func gatherPyramids(all []*series) []*series {
	for i := 0; i < len(all); i++ {
		top, last, factors := all[i], all[i], []int64{2, 3, 4}
		for j := i + 1; j < len(all); j++ {
			next := all[j]
			if k := slices.IndexFunc(factors, func(factor int64) bool { return last.shrinksTo(next, factor) }); k >= 0 {
				top.levels = append(top.levels, func() (*series, error) { return next, nil })
				last, factors, all = next, factors[k:k+1], slices.Delete(all, j, j+1)
				j--
			}
		}
	}
	return all
}

func (s *series) shrinksTo(other *series, factor int64) bool {
	if a, b := s.pages[0], other.pages[0]; s.axes != other.axes || a.bits != b.bits || a.sampleFormat != b.sampleFormat {
		return false
	}
	for axis, length := range s.shape {
		smaller := other.shape[axis]
		if !strings.Contains("XYZ", s.axes[axis:axis+1]) {
			if smaller != length {
				return false
			}
		} else if length < factor || smaller != length/factor && smaller != strided.CeilDiv(length, factor) {
			return false
		}
	}
	return true
}

// metaMorphSeries reads a MetaMorph stack, whose planes follow its one page.
func (p *parser) metaMorphSeries() []*series {
	pages := p.pages(0, 1)
	if pages == nil {
		return nil
	}
	return []*series{p.newSeries(chunk.Shape{int64(p.first.find(tagMetaMorphPlanes).count)}, "I", pages)}
}

// vendor names the maker of metadata by which tifffile would read the file in another way, or returns "".
func (p *parser) vendor() string {
	const microManagerIndex = 54773648 // follows the header
	software, description := p.text(p.first.find(tagSoftware)), p.text(p.first.find(tagDescription))
	switch {
	case p.shapedDescription(p.first) != "":
		return ""
	case p.size >= 12 && p.number(8, 4) == microManagerIndex:
		return "Micro-Manager"
	case p.first.has(34412):
		return "Zeiss LSM"
	case isOME(description) || p.imageJDescription() != "":
		return ""
	case p.first.has(33445):
		return "MD Gel"
	case strings.HasPrefix(description, "FLIMimage parameters"):
		return "FLIMage"
	case software == "ISS Vista", strings.HasPrefix(software, "Philips DP"), strings.HasPrefix(software, "IndicaLabs"):
		return fmt.Sprintf("%.20s", software)
	case !p.reaches(1): // the rest only arrange pages
		return ""
	case p.first.has(34362):
		return "FluoView"
	case p.first.has(33560) || p.first.has(33471):
		return "Olympus SIS"
	case p.first.has(65420):
		return "Hamamatsu NDPI"
	case strings.HasPrefix(software, "SI."):
		return "ScanImage"
	case strings.HasSuffix(description, "</scn>"):
		return "Leica SCN"
	case strings.Contains(software, "Ventana") || strings.HasPrefix(software, "ScanOutputManager"):
		return "Ventana BIF"
	}
	return ""
}
