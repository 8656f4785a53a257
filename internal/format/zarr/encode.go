package zarr

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"outcore/internal/format/blosc"
)

// codec is the compressor of a destination.
type codec struct {
	name  string
	level int
}

// codecLevels has the usual and the highest level of each.
var codecLevels = map[string][2]int{"zstd": {1, 22}, "gzip": {1, 9}, "blosc": {1, 9}, "blosc-lz4": {1, 1}, "none": {1, 1}}

// parseCodec reads NAME or NAME:LEVEL. Without either it is zstd.
func parseCodec(text string) (c codec, err error) {
	name, level, hasLevel := strings.Cut(cmp.Or(text, "zstd"), ":")
	levels, known := codecLevels[name]
	if c = (codec{name, levels[0]}); hasLevel {
		c.level, err = strconv.Atoi(level)
	}
	if !known {
		return c, fmt.Errorf("the codec %.40q is not one of zstd, gzip, blosc, blosc-lz4 and none", name)
	} else if err != nil || c.level < 1 || c.level > levels[1] {
		return c, fmt.Errorf("the level of %s is from 1 to %d, not %.40q", name, levels[1], level)
	}
	return c, nil
}

type object = map[string]any

// bloscName returns the compressor inside Blosc, or "".
func (c codec) bloscName() string {
	return map[string]string{"blosc": "zstd", "blosc-lz4": "lz4"}[c.name]
}

// compressor returns what version 2 says of it.
func (c codec) compressor() object {
	switch {
	case c.name == "none":
		return nil
	case c.bloscName() != "":
		return object{"id": "blosc", "cname": c.bloscName(), "clevel": c.level, "shuffle": 1, "blocksize": 0}
	}
	return object{"id": c.name, "level": c.level}
}

// after returns what version 3 says of it, after the codec that makes bytes of elements of some size.
func (c codec) after(first object, elementSize int64) []object {
	name, settings := c.name, object{"level": c.level}
	switch {
	case c.name == "none":
		return []object{first}
	case c.name == "zstd":
		settings["checksum"] = true
	case c.bloscName() != "":
		name, settings = "blosc", object{"cname": c.bloscName(), "clevel": c.level, "shuffle": "shuffle", "typesize": elementSize, "blocksize": 0}
	}
	return []object{first, {"name": name, "configuration": settings}}
}

// encoders has those that are costly to make, by codec.
var encoders sync.Map

// withEncoder calls do with an encoder that nothing else is using.
func withEncoder[T any](c codec, create func() T, do func(T)) {
	found, _ := encoders.LoadOrStore(c, &sync.Pool{New: func() any { return create() }})
	pool := found.(*sync.Pool)
	encoder := pool.Get()
	defer pool.Put(encoder)
	do(encoder.(T))
}

// encode appends a chunk, of which some bytes are zeros beyond the array's edge.
func (c codec) encode(dst, chunk []byte, elementSize, padding int) []byte {
	switch c.name {
	case "zstd":
		return c.zstd(dst, chunk, padding)
	case "blosc":
		return blosc.Append(dst, chunk, elementSize, blosc.Zstd, c.fullZstd)
	case "blosc-lz4":
		return blosc.Append(dst, chunk, elementSize, blosc.LZ4, blosc.AppendLZ4)
	case "gzip":
		out := bytes.NewBuffer(dst)
		withEncoder(c, func() *gzip.Writer {
			w, _ := gzip.NewWriterLevel(nil, c.level) // the level is valid
			return w
		}, func(w *gzip.Writer) {
			w.Reset(out)
			_, _ = w.Write(chunk) // a buffer takes all
			_ = w.Close()
		})
		return out.Bytes()
	}
	return append(dst, chunk...)
}

func (c codec) zstd(dst, chunk []byte, padding int) []byte {
	if c.level > 1 {
		return c.fullZstd(dst, chunk)
	}
	encoder := compressors.Get().(*compressor)
	defer compressors.Put(encoder)
	return append(dst, encoder.compress(dst[len(dst):], chunk, padding)...)
}

// fullZstd always searches for repeats. The library's slowest setting takes 40 MiB a thread, and is not used.
func (c codec) fullZstd(dst, chunk []byte) []byte {
	withEncoder(c, func() *zstd.Encoder {
		return newZstdEncoder(min(zstd.EncoderLevelFromZstd(c.level), zstd.SpeedBetterCompression))
	},
		func(e *zstd.Encoder) { dst = e.EncodeAll(chunk, dst) })
	return dst
}
