package tiff

import (
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
)

func (p *parser) imageJDescription() string {
	return p.description(p.first, func(text string) bool {
		return strings.HasPrefix(text, "ImageJ=") || strings.HasPrefix(text, "SCIFIO=")
	})
}

// imageJSeries returns ImageJ's hyperstack, whose description is lines of NAME=VALUE, or nil if that makes no sense.
func (p *parser) imageJSeries() []*series {
	settings := map[string]string{}
	for line := range strings.Lines(p.imageJDescription()) {
		if name, value, _ := strings.Cut(line, "="); len(settings) < maxTags {
			settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	count := func(name string) int64 {
		if n, err := strconv.ParseInt(settings[name], 10, 64); err == nil {
			return n
		}
		return 1
	}
	stack, pages := chunk.Shape{count("frames"), count("slices"), count("channels")}, p.pages(0, 1)
	if pages == nil || slices.Min(stack) < 1 || count("images") < 1 || stack.Check(chunk.Int8) != nil {
		return nil
	}
	// Some writers count the samples of a page as its channels.
	head, channels := pages[0], &stack[2]
	if head.lengths[axisPlane] == *channels || head.lengths[axisSample] == *channels && count("images") == stack[0]*stack[1] {
		*channels = 1
	}
	images := stack.Size()
	if images == 1 {
		images = p.count()
	}
	outer, letters := chunk.Shape{images / stack.Size()}, "I"
	order := strings.ToUpper(settings["order"]) // from the innermost
	if !slices.Equal(slices.Sorted(slices.Values([]byte(order))), []byte("CTZ")) {
		order = "CZT"
	}
	for _, letter := range slices.Backward([]byte(order)) {
		outer, letters = append(outer, stack[strings.IndexByte("TZC", letter)]), letters+string(letter)
	}
	// ImageJ puts all elements before the second directory, and a stack of over 4 GiB has none.
	if inOnePiece := head.start > 0 && (!p.reaches(1) || (p.chain[1]-head.start)/head.bytes() >= images); !inOnePiece {
		pages = p.pages(0, p.count())
	}
	if pages == nil {
		return nil
	}
	return []*series{p.newSeries(outer, letters, pages)}
}
