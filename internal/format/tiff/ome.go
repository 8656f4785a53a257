package tiff

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"sync"

	"outcore/chunk"
	"outcore/internal/format"
)

// omeDocument is what OME-XML, in the first page's description, says of where each image's planes are.
type omeDocument struct {
	UUID        string     `xml:",attr"`
	Images      []omeImage `xml:"Image"`
	Annotations []struct {
		ID        string `xml:",attr"`
		Namespace string `xml:",attr"`
		Modulo    struct {
			Along []omeModulo `xml:",any"`
		} `xml:"Value>Modulo"`
	} `xml:"StructuredAnnotations>XMLAnnotation"`
}

type omeImage struct {
	Annotations []struct {
		ID string `xml:",attr"`
	} `xml:"AnnotationRef"`
	Pixels struct {
		DimensionOrder                    string `xml:",attr"` // from the innermost
		SizeX, SizeY, SizeZ, SizeC, SizeT int64  `xml:",attr"`
		Channel                           struct {
			SamplesPerPixel int64 `xml:",attr"`
		}
		Runs []omeRun `xml:"TiffData"`
	}
}

// omeRun is consecutive pages that are consecutive planes.
type omeRun struct {
	IFD                    *int64 `xml:",attr"`
	PlaneCount, NumPlanes  int64  `xml:",attr"`
	FirstZ, FirstC, FirstT int64  `xml:",attr"`
	File                   *struct {
		UUID string `xml:",chardata"`
		Name string `xml:"FileName,attr"`
	} `xml:"UUID"`
}

// omeModulo folds a further axis into Z, C or T, as its element's name says.
type omeModulo struct {
	XMLName          xml.Name
	Type             string     `xml:",attr"`
	Start, Step, End *float64   `xml:",attr"`
	Labels           []struct{} `xml:"Label"`
}

func isOME(description string) bool { return strings.HasSuffix(description, "OME>") }

// readOME returns the file's document, without the images that have no pages. It is empty if there is none.
func (p *parser) readOME() (document omeDocument) {
	text := p.text(p.first.find(tagDescription))
	if !isOME(text) {
		return document
	} else if elements := strings.Count(text, "TiffData") + 4*strings.Count(text, "Image") + 4*strings.Count(text, "Modulo"); elements > maxPages {
		p.fail(errors.New("its OME metadata is too large; " + tryPages))
		return document
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if decoder.Decode(&document) != nil {
		return omeDocument{}
	}
	document.Images = slices.DeleteFunc(document.Images, func(m omeImage) bool { return len(m.Pixels.Runs) == 0 })
	return document
}

// fileOf returns the name of the file that has a run, or "" for the one at a path, which has the document.
func (d *omeDocument) fileOf(run omeRun, own string) string {
	if run.File == nil || strings.TrimSpace(run.File.UUID) == d.UUID || strings.EqualFold(run.File.Name, path.Base(own)) {
		return ""
	}
	return run.File.Name
}

// otherNames returns the names of the other files that have some images' planes.
func (d *omeDocument) otherNames(own string, images ...omeImage) (names []string) {
	for _, m := range images {
		for _, run := range m.Pixels.Runs {
			if name := d.fileOf(run, own); name != "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func otherFiles(ctx context.Context, a format.Address) (paths []string) {
	_, _ = format.FromFile(func(f *format.File, _ string) (format.Source, error) { // opening it reports any error
		o, err := newOpener(ctx, a, f)
		if err != nil {
			return nil, err
		}
		document := o.main.readOME()
		for _, name := range document.otherNames(a.Path, document.Images...) {
			if path, err := a.Beside(name); err == nil {
				paths = append(paths, path)
			}
		}
		return nil, f.Close()
	})(ctx, a)
	return paths
}

// findOME makes a series of each image, and reports whether there are any. In a pattern, each file is read by itself.
func (o *opener) findOME() bool {
	document := o.main.readOME()
	if o.address.OneOfMany() && len(document.otherNames(o.address.Path, document.Images...)) > 0 {
		return false
	}
	for _, m := range document.Images {
		o.found = append(o.found, sync.OnceValues(func() (*series, error) { return o.omeSeries(&document, m) }))
	}
	return len(o.found) > 0
}

// openOthers returns a parser for each of some files beside the main one, and for that under "".
func (o *opener) openOthers(names []string) (parsers map[string]*parser, err error) {
	if len(names) == 0 {
		return map[string]*parser{"": o.main}, nil
	} else if len(names) > format.MaxFiles {
		return nil, fmt.Errorf("its planes are in more files than the limit of %d", format.MaxFiles)
	}
	paths := make([]string, len(names))
	for i, name := range names {
		if paths[i], err = o.address.Beside(name); err != nil {
			return nil, err
		}
	}
	all, starts, err := format.ChainFiles(o.ctx, o.main.from, paths)
	if err != nil {
		return nil, fmt.Errorf("some of its planes are in another file: %w; %s", err, tryPages)
	}
	parsers = map[string]*parser{}
	for i, name := range slices.Concat([]string{""}, names) {
		if parsers[name], err = newParser(all, starts[i], starts[i+1]-starts[i], o.main.used); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		parsers[name].window = nil
	}
	return parsers, nil
}

func (o *opener) omeSeries(document *omeDocument, m omeImage) (*series, error) {
	pixels := m.Pixels
	if order := pixels.DimensionOrder; len(order) != 5 || order[:2] != "XY" || string(slices.Sorted(slices.Values([]byte(order[2:])))) != "CTZ" {
		return nil, malformed("its OME metadata has the DimensionOrder %.20q; %s", order, tryPages)
	}
	letters := string([]byte{pixels.DimensionOrder[4], pixels.DimensionOrder[3], pixels.DimensionOrder[2]})
	inOrder := func(z, c, t int64) (lengths chunk.Shape) {
		for _, letter := range letters {
			lengths = append(lengths, []int64{z, c, t}[strings.IndexRune("ZCT", letter)])
		}
		return lengths
	}
	samples := max(pixels.Channel.SamplesPerPixel, 1)
	outer := inOrder(pixels.SizeZ, pixels.SizeC/samples, pixels.SizeT)
	if outer.Check(chunk.Int8) != nil || outer.Size() < 1 || outer.Size() > maxPages {
		return nil, fmt.Errorf("its OME metadata gives it %v planes, and there must be from 1 to %d; %s", outer, maxPages, tryPages)
	}
	parsers, err := o.openOthers(document.otherNames(o.address.Path, m))
	if err != nil {
		return nil, err
	}
	planes, parserOf := make([]*page, outer.Size()), map[*file]*parser{}
	for _, run := range pixels.Runs {
		name := document.fileOf(run, o.address.Path)
		p := parsers[name]
		if run.place(p, planes, outer, inOrder(run.FirstZ, run.FirstC, run.FirstT)); p.err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(name, "reading its planes"), p.err)
		}
		if parserOf[p.file] = p; p != o.main {
			p.window = nil
		}
	}
	if missing := slices.Index(planes, nil); missing >= 0 {
		return nil, fmt.Errorf("it is incomplete: it lacks plane %d of the %d that its OME metadata describes; %s", missing, len(planes), tryPages)
	}
	if l := planes[0].lengths; l[axisX] != pixels.SizeX || l[axisY] != pixels.SizeY || l[axisZ] != 1 || l[axisPlane]*l[axisSample] != samples {
		return nil, fmt.Errorf("its pages do not have the size that its OME metadata gives them; %s", tryPages)
	}
	outer, letters = document.unfold(m, outer, letters)
	s := parserOf[planes[0].file].newSeries(outer, letters, planes)
	s.addLevels(func(g *page) *parser { return parserOf[g.file] })
	return s, nil
}

// place puts a run's pages among the planes of a stack, from an index on.
func (run omeRun) place(p *parser, planes []*page, stack, index chunk.Shape) {
	var at, first int64
	for axis, i := range index {
		if at = at*stack[axis] + i; i < 0 || i >= stack[axis] {
			return // ImageJ leaves such runs when it crops a stack
		}
	}
	count := cmp.Or(run.PlaneCount, run.NumPlanes)
	if run.IFD != nil {
		first, count = *run.IFD, cmp.Or(count, 1)
	}
	if first < 0 || first > maxDirectories {
		return
	}
	pages := p.pages(first, min(cmp.Or(count, maxPages), int64(len(planes))-at))
	if p.used.bytes -= int64(copy(planes[at:], pages)); p.used.bytes < 0 {
		p.fail(malformed("its OME metadata places its pages again and again"))
	}
}

// moduloLetters has tifffile's letters for the axes that may be folded in.
var moduloLetters = map[string]string{"angle": "A", "phase": "P", "tile": "R", "lifetime": "H", "lambda": "E"}

// unfold splits the axes of a stack that an image's first annotation says have another folded in.
func (d *omeDocument) unfold(m omeImage, stack chunk.Shape, letters string) (chunk.Shape, string) {
	for _, annotation := range d.Annotations {
		if len(m.Annotations) == 0 || annotation.ID != m.Annotations[0].ID || !strings.HasSuffix(annotation.Namespace, "modulo") {
			continue
		}
		for _, along := range annotation.Modulo.Along {
			_, folded, _ := strings.Cut(along.XMLName.Local, "Along")
			axis, length := strings.Index(letters, folded), along.length()
			if len(folded) == 1 && axis >= 0 && length > 0 && stack[axis]%length == 0 && len(stack) < chunk.MaxRank {
				stack = slices.Replace(stack, axis, axis+1, stack[axis]/length, length)
				letters = letters[:axis+1] + cmp.Or(moduloLetters[along.Type], unknownAxis) + letters[axis+1:]
			}
		}
	}
	return stack, letters
}

func (m omeModulo) length() int64 {
	if m.Start == nil || m.End == nil {
		return int64(len(m.Labels))
	}
	step := 1.0
	if m.Step != nil {
		step = *m.Step
	}
	return int64(min(math.Ceil((*m.End+step-*m.Start)/step), maxPages+1))
}
