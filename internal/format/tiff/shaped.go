package tiff

import (
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
)

// shapeNote is the description that tifffile gives the first page of each array.
type shapeNote struct {
	Shape chunk.Shape `json:"shape"`
	Axes  string      `json:"axes,omitempty"`
	// Truncated says that only the first page has a directory.
	Truncated bool `json:"truncated,omitempty"`
}

// oldShapeNote starts the description of early versions, as in shape=(2, 3).
const oldShapeNote = "shape="

func (p *parser) shapedDescription(d directory) string {
	return p.description(d, func(text string) bool {
		isJSON := strings.HasPrefix(text, "{") && strings.Contains(text, `"shape":`)
		return (isJSON || strings.HasPrefix(text, oldShapeNote)) && !strings.Contains(text, `"mibi.`)
	})
}

func parseShapeNote(text string) (note shapeNote, ok bool) {
	if lengths, isOld := strings.CutPrefix(text, oldShapeNote); isOld {
		text = `{"shape":[` + strings.Trim(lengths, "(), ") + "]}"
	}
	ok = format.DecodeJSON([]byte(text), &note) == nil && note.Shape != nil && note.Shape.Check(chunk.Complex128) == nil
	if len(note.Axes) != len(note.Shape) {
		note.Axes = ""
	}
	return note, ok
}

// shapedSeries returns the arrays that tifffile has written, or nil if some pages are not as it left them.
func (p *parser) shapedSeries() (all []*series) {
	for first, total := int64(0), p.count(); first < total; {
		pages := p.pages(first, 1)
		if pages == nil {
			return nil
		}
		head, count := pages[0], int64(1)
		note, ok := parseShapeNote(p.shapedDescription(p.directory(head.directory)))
		if !ok {
			return nil
		} else if size := note.Shape.Size(); size > 0 {
			if _, fits := placeAxes(&head.coding, note.Shape); !fits {
				return nil
			}
			count = size / head.size()
		}
		hasLevels := p.subpage(head, 0) != nil
		switch {
		case count == 1, note.Truncated:
			count = 1
		case count > total-first && head.start == 0:
			return nil
		case count > total-first:
		case head.start == 0 || hasLevels || p.chain[first+1]-head.start < count*head.bytes():
			pages = p.pages(first, count)
		}
		if pages == nil {
			return nil
		}
		s := p.newSeries(nil, "", pages)
		s.shape, s.axes = note.Shape, note.Axes
		s.addLevels(func(*page) *parser { return p })
		all, first = append(all, s), first+count
	}
	return all
}
