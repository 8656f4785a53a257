// Package tiff reads TIFF and BigTIFF files as Python's tifffile does, with the stacks that ImageJ, OME and tifffile
// describe in them, and writes BigTIFF.
//
// A file is a chain of directories of tags. Each describes a page: one image, which is cut into segments that are either
// strips or tiles. A series is the pages that make one array. The tags' numbers are those of TIFF 6.0.
package tiff

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"outcore/internal/format"
)

func init() {
	format.Register(format.Codec{Open: openSource, List: listSeries, Parts: otherFiles, Frame: frame, Convert: convertMask}, ".tif", ".tiff")
}

// pagesKey is the key of all pages that are like the first, whatever the file's metadata makes of them.
const pagesKey = "pages"

const tryPages = "PATH:" + pagesKey + " reads its pages in order"

// opener opens the series of one file. The key of each is its number, and that of a level of its pyramid is as in 0.2.
type opener struct {
	ctx     context.Context
	address format.Address
	main    *parser
	// found has a function for each series, which finds its pages.
	found []func() (*series, error)
}

func newOpener(ctx context.Context, a format.Address, f *format.File) (o *opener, err error) {
	o = &opener{ctx: ctx, address: a}
	o.main, err = newParser(f, 0, f.Size, &allowance{})
	return o, err
}

func openSource(ctx context.Context, a format.Address) (format.Source, error) {
	return format.FromFile(func(f *format.File, key string) (format.Source, error) {
		o, err := newOpener(ctx, a, f)
		if err != nil {
			return nil, err
		} else if key == pagesKey {
			return o.open(key)
		} else if err := o.findSeries(); err != nil {
			return nil, err
		}
		if key == "" {
			if vendor := o.main.vendor(); vendor != "" {
				return nil, fmt.Errorf("its %s metadata is not supported; PATH:0 reads it without that", vendor)
			}
			key = "0"
		}
		if number, err := strconv.Atoi(key); err == nil && number >= 0 && number < len(o.found) {
			return o.open(key)
		}
		keys := o.keys()
		return format.Choose(key, keys, func(i int) (format.Source, error) { return o.open(keys[i]) })
	})(ctx, a)
}

func listSeries(ctx context.Context, a format.Address) (*format.Container, error) {
	return format.InFile(func(f *format.File) (*format.Container, error) {
		o, err := newOpener(ctx, a, f)
		if err == nil {
			err = o.findSeries()
		}
		if err != nil {
			return nil, err
		}
		var parsing sync.Mutex
		keys := o.keys()
		return &format.Container{Keys: keys, Open: func(i int) (format.Source, error) {
			parsing.Lock()
			defer parsing.Unlock()
			return o.open(keys[i])
		}}, nil
	}).List(ctx, a)
}

// findSeries goes by the first kind of metadata that fits the file, in tifffile's order.
func (o *opener) findSeries() error {
	p := o.main
	var all []*series
	switch {
	case p.shapedDescription(p.first) != "":
		all = p.shapedSeries()
	case o.findOME():
		return p.err
	case p.imageJDescription() != "":
		all = p.imageJSeries()
	case p.first.has(tagMetaMorphPlanes):
		all = p.metaMorphSeries()
	}
	if all == nil {
		all = p.genericSeries()
	}
	for _, s := range all {
		o.found = append(o.found, func() (*series, error) { return s, nil })
	}
	return p.err
}

func (o *opener) keys() (keys []string) {
	for number, find := range o.found {
		keys = append(keys, strconv.Itoa(number))
		if s, err := find(); err == nil { // opening it reports the error
			for level := range s.levels {
				keys = append(keys, fmt.Sprint(number, ".", level+1))
			}
		}
	}
	return keys
}

// open opens a key that the file has.
func (o *opener) open(key string) (format.Source, error) {
	if key == pagesKey {
		all := o.main.genericSeries()
		if o.main.err != nil {
			return nil, o.main.err
		}
		return all[0].open()
	}
	before, after, _ := strings.Cut(key, ".")
	number, _ := strconv.Atoi(before)
	s, err := o.found[number]()
	if level, _ := strconv.Atoi(after); level > 0 && err == nil {
		s, err = s.levels[level-1]()
	}
	if err != nil {
		return nil, err
	}
	return s.open()
}
