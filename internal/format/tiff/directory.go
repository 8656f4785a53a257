package tiff

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"outcore/internal/format"
)

// Tags.
const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagLength          = 257
	tagBits            = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagDescription     = 270
	tagStripOffsets    = 273
	tagSamples         = 277
	tagRowsPerStrip    = 278
	tagStripBytes      = 279
	tagXResolution     = 282
	tagYResolution     = 283
	tagPlanar          = 284
	tagResolutionUnit  = 296
	tagSoftware        = 305
	tagPredictor       = 317
	tagTileWidth       = 322
	tagTileLength      = 323
	tagTileOffsets     = 324
	tagTileBytes       = 325
	tagSubdirectories  = 330
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagSubsampling     = 530
	tagDepth           = 32997
	tagTileDepth       = 32998
	tagMetaMorphPlanes = 33629
	tagNoData          = 42113
)

// The types of a tag's values.
const (
	typeText     = 2
	typeShort    = 3
	typeLong     = 4
	typeRational = 5
	typeLong8    = 16
)

// typeSizes has the bytes of a value of each type.
var typeSizes = [...]uint8{1: 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 16: 8, 8, 8}

// The limits on a source.
const (
	maxDirectories = 2_000_000
	// maxPages bounds the directories that are read in full. Those of a stack that lies in one piece need not be.
	maxPages  = 250_000
	maxImages = 4096 // different ones
	maxTags   = 4096
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("it is malformed: "+format, args...)
}

// file is one TIFF file, which may be a range of several that have been concatenated.
type file struct {
	from       *format.File
	base, size int64
	order      binary.ByteOrder
}

func (f *file) check(offset, length int64) error {
	if offset < 0 || length < 0 || length > f.size-offset {
		return fmt.Errorf("it is truncated: it refers to %d bytes at offset %d, and has %d bytes", length, offset, f.size)
	}
	return nil
}

// integer decodes an unsigned number of any size.
func (f *file) integer(data []byte) int64 {
	switch len(data) {
	case 1:
		return int64(data[0])
	case 2:
		return int64(f.order.Uint16(data))
	case 4:
		return int64(f.order.Uint32(data))
	}
	return int64(f.order.Uint64(data))
}

// allowance counts what opening one source has taken, in all its files.
type allowance struct {
	directories, pages int
	images             map[image]*image
	// bytes is how much more metadata may be read. It runs out if that overlaps, as only a damaged file's does.
	bytes int64
}

// parser reads a file's directories. After its first error, every value is zero and there are no more pages.
type parser struct {
	*file
	used   *allowance
	err    error
	word   int64 // the bytes of an offset: 4, or 8 in BigTIFF
	first  directory
	chain  []int64 // the offsets of the directories so far
	next   int64
	parsed map[int64]*page

	window   []byte // what was read last
	windowAt int64
}

func newParser(from *format.File, base, size int64, used *allowance) (*parser, error) {
	p := &parser{file: &file{from: from, base: base, size: size, order: binary.LittleEndian}, used: used, word: 4, parsed: map[int64]*page{}}
	const rereads = 16
	used.bytes += min(size, 1<<40)*rereads + 1<<20
	switch start := string(p.read(0, min(size, 4))); start {
	case "II*\x00", "MM\x00*", "II+\x00", "MM\x00+":
		if start[0] == 'M' {
			p.order = binary.BigEndian
		}
		if strings.Contains(start, "+") {
			p.word = 8
		}
	default:
		return nil, errors.Join(errors.New("it is not a TIFF file: it does not start as one does"), p.err)
	}
	if p.next = p.number(p.word, p.word); p.reaches(0) {
		p.first = p.directory(p.chain[0])
	} else {
		p.fail(errors.New("it holds no image"))
	}
	return p, p.err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// read returns some bytes of the file, which are good until the next call, or nil after an error.
func (p *parser) read(offset, length int64) []byte {
	if p.fail(p.check(offset, length)); p.err != nil {
		return nil
	} else if p.used.bytes -= length; p.used.bytes < 0 {
		p.fail(malformed("its directories overlap"))
		return nil
	}
	if !p.holds(offset, length) {
		ahead := int64(4 << 10)
		if p.from.Remote {
			ahead = 64 << 10
		}
		p.windowAt = offset
		if p.window, p.err = p.from.Metadata(p.base+offset, max(length, min(ahead, p.size-offset))); p.err != nil {
			return nil
		}
	}
	return p.window[offset-p.windowAt:][:length]
}

func (p *parser) holds(offset, length int64) bool {
	return offset >= p.windowAt && offset-p.windowAt <= int64(len(p.window))-length
}

func (p *parser) number(offset, size int64) int64 {
	if data := p.read(offset, size); data != nil {
		return p.integer(data)
	}
	return 0
}

// entries returns where a directory's entries are, how many there are, and the size of each.
func (p *parser) entries(offset int64) (start, count, size int64) {
	countBytes := int64(2)
	if p.word == 8 {
		countBytes = 8
	}
	if count = p.number(offset, countBytes); count < 0 || count > maxTags {
		p.fail(malformed("the directory at byte %d has %d tags", offset, count))
		count = 0
	}
	return offset + countBytes, count, 4 + 2*p.word
}

// reaches follows the chain of directories, and reports whether it has an ith.
func (p *parser) reaches(i int64) bool {
	for int64(len(p.chain)) <= i && p.next != 0 && p.err == nil {
		// A circle comes back to the directory at the last power of two, once that is large enough.
		if n := uint(len(p.chain)); n > 0 && p.chain[1<<(bits.Len(n)-1)-1] == p.next {
			p.fail(malformed("its chain of pages runs in a circle"))
		} else if p.used.directories++; p.used.directories > maxDirectories {
			p.fail(fmt.Errorf("it has more pages than the limit of %d", maxDirectories))
		}
		start, count, size := p.entries(p.next)
		p.chain, p.next = append(p.chain, p.next), p.number(start+count*size, p.word)
	}
	return i < int64(len(p.chain)) && p.err == nil
}

// count returns the number of directories in the chain.
func (p *parser) count() int64 {
	p.reaches(maxDirectories)
	return int64(len(p.chain))
}

// values is where a tag's values are in the file.
type values struct {
	at    int64
	count uint32
	tag   uint16
	size  uint8 // of each
}

// directory is the tags of a page.
type directory []values

func (p *parser) directory(offset int64) directory {
	start, count, size := p.entries(offset)
	data, d := p.read(start, count*size), make(directory, 0, count)
	for at := int64(0); at < int64(len(data)); at += size {
		entry := data[at:][:size]
		kind, count := p.integer(entry[2:4]), p.integer(entry[4:4+p.word])
		if kind >= int64(len(typeSizes)) || typeSizes[kind] == 0 || count <= 0 || count >= 1<<32 {
			continue // readers are to skip what they do not know
		}
		v := values{at: start + at + 4 + p.word, count: uint32(count), tag: p.order.Uint16(entry), size: typeSizes[kind]}
		if count*int64(v.size) > p.word {
			v.at = p.integer(entry[4+p.word:])
		}
		d = append(d, v)
	}
	return d
}

// find returns a tag's values, of which there are none if it is absent.
func (d directory) find(tag uint16) values {
	if i := slices.IndexFunc(d, func(v values) bool { return v.tag == tag }); i >= 0 {
		return d[i]
	}
	return values{}
}

func (d directory) has(tag uint16) bool { return d.find(tag).count > 0 }

// element returns the ith of some integers.
func (p *parser) element(v values, i int64) int64 {
	return p.number(v.at+i*int64(v.size), int64(v.size))
}

// integerOr returns a tag's first value, or a default.
func (p *parser) integerOr(d directory, tag uint16, absent int64) int64 {
	if v := d.find(tag); v.count > 0 {
		return p.element(v, 0)
	}
	return absent
}

func (p *parser) text(v values) string {
	if v.size != 1 {
		return ""
	}
	return strings.TrimSpace(strings.TrimRight(string(p.read(v.at, int64(v.count))), "\x00"))
}

// description returns the one of a page's first two descriptions that passes a test, or "".
func (p *parser) description(d directory, fits func(text string) bool) string {
	tried := 0
	for _, v := range d {
		if v.tag == tagDescription && tried < 2 {
			if text := p.text(v); fits(text) {
				return text
			}
			tried++
		}
	}
	return ""
}
