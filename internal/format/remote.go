package format

import (
	"bytes"
	"context"
	"io"

	"outcore/internal/exec/strided"
)

// RemoteBytes is how much of an object in S3 is fetched at a time.
const RemoteBytes = 4 << 20

// byteRange is the bytes from one offset up to another.
type byteRange struct{ from, to int64 }

// page is what one request fetches of a remote file.
type page struct {
	file *File
	byteRange
}

// pageAt returns the page that holds an offset. It stops where the task's part of the file does, if that is known.
func (w *Workspace) pageAt(f *File, offset int64) page {
	from := offset / RemoteBytes * RemoteBytes
	p := page{f, byteRange{from, min(from+RemoteBytes, f.Size)}}
	if wanted := w.wanted[f]; wanted.from <= offset && offset < wanted.to {
		p.from, p.to = max(p.from, wanted.from), min(p.to, wanted.to)
	}
	return p
}

func (p page) request() Request {
	return Request{Key: p, Bytes: p.to - p.from, Do: func(context.Context) (any, error) {
		data := make([]byte, p.to-p.from)
		return data, strided.ReadFull(p.file, data, p.from)
	}}
}

// expect tells a workspace the pages that hold some places of a remote file.
func (f *File) expect(places []strided.Array, w *Workspace) {
	if !f.Remote || len(places) == 0 || w.roomAhead() < RemoteBytes {
		return
	}
	if _, known := w.wanted[f]; !known { // the pages of a first region must keep their bounds
		var all byteRange
		all.from, all.to = places[0].Extent()
		for _, p := range places[1:] {
			from, to := p.Extent()
			all = byteRange{min(all.from, from), max(all.to, to)}
		}
		if w.wanted == nil {
			w.wanted = map[*File]byteRange{}
		}
		w.wanted[f] = all
	}
	var requests []Request
	for _, p := range places {
		for from, to := range p.Stretches(RemoteBytes / 4) {
			for ; from < to; from = w.pageAt(f, from).to {
				if requests = append(requests, w.pageAt(f, from).request()); len(requests) == MostExpected {
					w.Expect(requests)
					return
				}
			}
		}
	}
	w.Expect(requests)
}

// pagedFile reads a remote file through the cache.
type pagedFile struct {
	ctx context.Context
	f   *File
	w   *Workspace
}

func (r pagedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if _, expected := r.w.wanted[r.f]; !expected && len(p) >= RemoteBytes || len(r.w.cache) < RemoteBytes {
		return r.f.ReadAt(p, offset)
	}
	for n < len(p) && offset < r.f.Size {
		page := r.w.pageAt(r.f, offset)
		held, err := r.w.Unpack(r.ctx, Packed{Key: page, Size: page.to - page.from, Open: func(ctx context.Context) (io.Reader, error) {
			if r.w.ahead.pending[page] == nil { // it can go straight to the cache
				return io.NewSectionReader(r.f, page.from, page.to-page.from), nil
			}
			data, err := r.w.Fetch(ctx, page.request())
			if err != nil {
				return nil, err
			}
			return bytes.NewReader(data.([]byte)), nil
		}})
		if err != nil {
			return n, err
		}
		copied, _ := held.ReadAt(p[n:], offset-page.from)
		n, offset = n+copied, offset+int64(copied)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
