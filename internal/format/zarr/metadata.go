package zarr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// array is what the metadata of version 2 or 3 says of an array.
type array struct {
	dtype chunk.DType
	shape chunk.Shape
	fill  []byte
	keys  chunkKeys
	chunk *pipeline
	// text is nil unless it holds strings. Its fill is then in JSON.
	text *textType
}

// chunkKeys is how a chunk's indices become its key.
type chunkKeys struct{ prefix, separator string }

func (k chunkKeys) of(box chunk.Region, cell chunk.Shape) string {
	var parts []string
	if k.prefix != "" {
		parts = append(parts, k.prefix)
	}
	for axis, s := range box {
		parts = append(parts, strconv.FormatInt(s.Start/cell[axis], 10))
	}
	return cmp.Or(strings.Join(parts, k.separator), "0")
}

// first returns the key of the first chunk of an array of some rank.
func (k chunkKeys) first(rank int) string { return k.of(make(chunk.Region, rank), strided.Ones(rank)) }

// pipeline is how a chunk is encoded: its axes are reordered, and then it is either bytes that pass through
// compressors, or a shard of inner chunks.
type pipeline struct {
	shape     chunk.Shape // after reordering
	order     []int
	bigEndian bool
	names     []string
	filters   []format.Filter // one for each of those

	inner, index *pipeline
	indexFirst   bool
}

// named is how version 3 writes a choice and its settings.
type named struct {
	Name          string `json:"name"`
	Configuration struct {
		ChunkShape    chunk.Shape `json:"chunk_shape"`
		Separator     string      `json:"separator"`
		Endian        string      `json:"endian"`
		Order         []int       `json:"order"`
		Codecs        []named     `json:"codecs"`
		IndexCodecs   []named     `json:"index_codecs"`
		IndexLocation string      `json:"index_location"`
		LengthBytes   int64       `json:"length_bytes"`
		filterSettings
	} `json:"configuration"`
}

func (n *named) UnmarshalJSON(data []byte) error {
	type plain named
	if data[0] == '"' {
		return json.Unmarshal(data, &n.Name)
	}
	return json.Unmarshal(data, (*plain)(n))
}

// identified is how version 2 writes a codec.
type identified struct {
	ID string
	filterSettings
}

func (i identified) named() (n named) {
	n.Name, n.Configuration.filterSettings = i.ID, i.filterSettings
	return n
}

func parseVersion2(data []byte) (*array, error) {
	var m struct {
		Format     int `json:"zarr_format"`
		Shape      chunk.Shape
		Chunks     chunk.Shape
		DType      any
		Compressor *identified
		Filters    []identified
		Fill       json.RawMessage `json:"fill_value"`
		Order      string
		Separator  string `json:"dimension_separator"`
	}
	if err := format.DecodeJSON(data, &m); err != nil || m.Format != 2 || m.Order != "C" && m.Order != "F" {
		return nil, errors.Join(errors.New("its .zarray is not valid"), err)
	}
	code, plain := m.DType.(string)
	if !plain {
		return nil, fmt.Errorf("unsupported dtype: it holds structured records, %w", format.ErrNotNumbers)
	}
	a := &array{shape: m.Shape, keys: chunkKeys{"", cmp.Or(m.Separator, ".")}}
	var codecs []named
	for _, filter := range m.Filters {
		codecs = append(codecs, filter.named())
	}
	if m.Compressor != nil {
		codecs = append(codecs, m.Compressor.named())
	}
	transpose, bytes := named{Name: "transpose"}, named{Name: "bytes"}
	if transpose.Configuration.Order = format.FortranOrder(len(m.Chunks)); m.Order == "C" {
		slices.Reverse(transpose.Configuration.Order)
	}
	if strings.HasPrefix(code, ">") {
		bytes.Configuration.Endian = "big"
	}
	var err error
	if a.text = textOfCode(code, codecs); a.text != nil {
		codecs = slices.DeleteFunc(codecs, func(c named) bool { return c.Name == variableText })
	} else if a.dtype, _, err = format.ParseTypeCode(code); err != nil {
		return nil, err
	}
	return a, a.finish(m.Chunks, append([]named{transpose, bytes}, codecs...), m.Fill)
}

var version3Fields = []string{
	"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding", "fill_value", "codecs", "attributes",
	"storage_transformers", "dimension_names",
}

func parseVersion3(data []byte) (*array, error) {
	var m struct {
		Format       int `json:"zarr_format"`
		Shape        chunk.Shape
		DataType     named           `json:"data_type"`
		Grid         named           `json:"chunk_grid"`
		Keys         named           `json:"chunk_key_encoding"`
		Fill         json.RawMessage `json:"fill_value"`
		Codecs       []named
		Transformers []named `json:"storage_transformers"`
	}
	var fields map[string]json.RawMessage
	if err := errors.Join(format.DecodeJSON(data, &m), format.DecodeJSON(data, &fields)); err != nil || m.Format != 3 {
		return nil, errors.Join(errors.New("its zarr.json is not valid"), err)
	}
	for name, value := range fields {
		extension := struct {
			MustUnderstand bool `json:"must_understand"`
		}{true}
		if _ = json.Unmarshal(value, &extension); extension.MustUnderstand && !slices.Contains(version3Fields, name) {
			return nil, fmt.Errorf("the extension %.40q is not supported", name)
		}
	}
	keys, known := map[string]chunkKeys{"default": {"c", "/"}, "v2": {"", "."}}[m.Keys.Name]
	a := &array{shape: m.Shape, keys: chunkKeys{keys.prefix, cmp.Or(m.Keys.Configuration.Separator, keys.separator)}}
	var err error
	a.text = textOfName(m.DataType)
	switch a.dtype, err = chunk.ParseDType(m.DataType.Name); {
	case err != nil && a.text == nil:
		return nil, fmt.Errorf("unsupported dtype: it holds %.40q, %w", m.DataType.Name, format.ErrNotNumbers)
	case m.Grid.Name != "regular":
		return nil, fmt.Errorf("the chunk grid %.40q is not supported", m.Grid.Name)
	case !known:
		return nil, fmt.Errorf("the chunk key encoding %.40q is not supported", m.Keys.Name)
	case len(m.Transformers) > 0:
		return nil, fmt.Errorf("the storage transformer %.40q is not supported", m.Transformers[0].Name)
	}
	return a, a.finish(m.Grid.Configuration.ChunkShape, m.Codecs, m.Fill)
}

func (a *array) finish(cell chunk.Shape, codecs []named, fill json.RawMessage) (err error) {
	if a.text != nil {
		a.dtype = chunk.Uint8
	}
	if err := a.shape.Check(a.dtype); err != nil {
		return err
	} else if a.shape == nil || len(cell) != len(a.shape) || a.keys.separator != "." && a.keys.separator != "/" {
		return errors.New("its shape, chunk shape or separator is not valid")
	}
	if a.shape.Size() == 0 { // Python gives such an array chunks of no elements
		cell = slices.Repeat(chunk.Shape{1}, len(cell))
	}
	if a.text != nil {
		a.fill = fill
	} else if a.fill, err = parseFill(a.dtype, fill); err != nil {
		return fmt.Errorf("its fill value %.40s is not one of %v", fill, a.dtype)
	}
	a.chunk, err = parsePipeline(a.dtype, cell, codecs)
	return err
}

func parsePipeline(d chunk.DType, shape chunk.Shape, codecs []named) (p *pipeline, err error) {
	if err := shape.Check(d); err != nil || shape.Size() == 0 {
		return nil, errors.Join(fmt.Errorf("its chunk shape %v is not valid", shape), err)
	}
	p = &pipeline{shape: shape, order: format.FortranOrder(len(shape))}
	slices.Reverse(p.order)
	var numeric []named
	for ; len(codecs) > 0 && (codecs[0].Name == "transpose" || isNumeric(codecs[0].bareName())); codecs = codecs[1:] {
		switch order := codecs[0].Configuration.Order; {
		case codecs[0].Name != "transpose":
			numeric = append(numeric, codecs[0])
		case !strided.IsPermutation(order, len(shape)):
			return nil, errors.New("its transpose codec is not valid")
		case slices.ContainsFunc(numeric, func(c named) bool { return c.bareName() == "delta" || c.bareName() == "packbits" }):
			return nil, errors.New("the codec transpose is not supported after delta or packbits")
		default:
			p.shape, p.order = permute(p.shape, order), permute(p.order, order)
		}
	}
	if len(codecs) == 0 {
		return nil, errors.New("it has no codec that gives bytes")
	}
	switch c := codecs[0].Configuration; codecs[0].Name {
	case "bytes", variableText:
		if p.bigEndian = c.Endian == "big"; p.bigEndian && numeric != nil {
			return nil, fmt.Errorf("the codec %.40q is not supported with big-endian bytes", numeric[0].Name)
		}
	case "sharding_indexed":
		if around := append(numeric, codecs[1:]...); len(around) > 0 {
			return nil, fmt.Errorf("the codec %.40q around whole shards is not supported", around[0].Name)
		}
		return p, p.parseShard(d, codecs[0])
	default:
		return nil, fmt.Errorf("the codec %.40q is not supported", codecs[0].Name)
	}
	return p, p.parseFilters(numberType{d, p.bigEndian}, append(numeric, codecs[1:]...))
}

// bareName returns the name as version 2 has it.
func (n named) bareName() string { return strings.TrimPrefix(n.Name, "numcodecs.") }

const maxFilters = 8

// parseFilters takes the codecs that the bytes of some numbers pass through.
func (p *pipeline) parseFilters(numbers numberType, codecs []named) (err error) {
	if len(codecs) > maxFilters {
		return fmt.Errorf("it has more than %d codecs", maxFilters)
	}
	compressed := false
	for _, c := range codecs {
		name, settings := c.bareName(), c.Configuration.filterSettings
		filter, known := byteFilter(name, settings, numbers.Size())
		if isNumeric(name) && !compressed {
			if filter, numbers, err = numericFilter(name, settings, numbers); err != nil {
				return fmt.Errorf("the codec %.40q: %w", c.Name, err)
			}
		} else if !known {
			return fmt.Errorf("the codec %.40q is not supported", c.Name)
		}
		p.names, p.filters, compressed = append(p.names, name), append(p.filters, filter), compressed || filter.Encoded == nil
	}
	return nil
}

func (p *pipeline) parseShard(d chunk.DType, codec named) (err error) {
	c := codec.Configuration
	if p.inner, err = parsePipeline(d, c.ChunkShape, c.Codecs); err != nil {
		return err
	}
	for axis, n := range p.shape {
		if len(c.ChunkShape) != len(p.shape) || n%c.ChunkShape[axis] != 0 {
			return errors.New("its inner chunks do not divide its shards")
		}
	}
	entries := append(chunk.Grid{Shape: p.shape, Cell: c.ChunkShape}.Counts(), 2)
	if p.index, err = parsePipeline(chunk.Uint64, entries, c.IndexCodecs); err != nil {
		return err
	} else if p.index.inner != nil || slices.ContainsFunc(p.index.names, func(name string) bool { return name != "crc32c" }) {
		return errors.New("its shard index has no fixed size")
	} else if len(c.ChunkShape) != len(p.shape) || entries.Size()*8 > format.MaxMetadata {
		return fmt.Errorf("its shard index is not valid, or is above the limit of %d bytes", format.MaxMetadata)
	}
	p.indexFirst = c.IndexLocation == "start"
	return nil
}

// permute returns the items in an order.
func permute[S ~[]E, E any](items S, order []int) S {
	permuted := make(S, len(items))
	for i, from := range order {
		permuted[i] = items[from]
	}
	return permuted
}

// cell returns the shape of the innermost chunks, along the axes before reordering.
func (p *pipeline) cell(innermost bool) chunk.Shape {
	shape, cell := p.shape, make(chunk.Shape, len(p.shape))
	if p.inner != nil && innermost {
		shape = p.inner.cell(true)
	}
	for i, axis := range p.order {
		cell[axis] = shape[i]
	}
	return cell
}

func parseFill(d chunk.DType, fill json.RawMessage) ([]byte, error) {
	text := format.Unquoted(fill)
	switch {
	case text == "" || text == "null" || text == "false":
		return make([]byte, d.Size()), nil
	case text == "true":
		return convert.To(d, chunk.Bool, true), nil
	case d.Kind() == chunk.Complex && text[0] == '[':
		var parts [2]json.RawMessage
		half, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
		err := json.Unmarshal(fill, &parts)
		re, failed := parseFill(half, parts[0])
		im, failedToo := parseFill(half, parts[1])
		return slices.Concat(re, im), errors.Join(err, failed, failedToo)
	case strings.HasPrefix(text, "0x") && d.Size() <= 8:
		bits, err := strconv.ParseUint(text[2:], 16, int(8*d.Size()))
		return convert.To(chunk.Uint64, chunk.Uint64, bits)[:d.Size()], err
	case d.Kind() == chunk.Signed:
		n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, int(8*d.Size()))
		return convert.To(d, chunk.Int64, n), err
	case d.Kind() == chunk.Unsigned:
		n, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, int(8*d.Size()))
		return convert.To(d, chunk.Uint64, n), err
	}
	x, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(x) {
		x = math.Float64frombits(0x7ff8 << 48)
	}
	return convert.To(d, chunk.Float64, x), err
}
