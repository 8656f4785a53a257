package parquet

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"outcore/internal/format"
	"outcore/internal/format/arrow"
)

// A file is merged a row group at a time. The chunks of the columns that stay are copied as they are, with their indexes
// and Bloom filters, and each new column is cut into the same row groups. A new file is a merge with an empty one.

const (
	magic = "PAR1"
	// maxMergedFooter bounds the footer of a file that is merged, which is held in memory with its successor.
	maxMergedFooter = 8 << 20
)

// mergedField is a field of the schema's root: an old one, or else a new column.
type mergedField struct {
	name      string
	elements  []value
	from, end int // among the old file's leaves
	added     *draftColumn
}

type merger struct {
	splitter
	pageWriter
	old      *format.File
	footer   record
	root     record
	fields   []mergedField
	added    []arrow.Column
	groups   []value // the old ones, if any old field stays
	rows     int64
	replaces bool
}

func convertDraft(draft format.Keyed) (func(io.Writer) error, error) {
	return merge(nil, []format.Keyed{draft})
}

func merge(old *format.File, drafts []format.Keyed) (func(io.Writer) error, error) {
	m := &merger{old: old, footer: record{1: i32(2), 6: text("outcore")}, root: record{3: i32(required), 4: text("schema")}}
	var leaves []Column
	if old != nil {
		f, err := m.readOld()
		if err != nil {
			return nil, err
		}
		leaves, m.rows = f.Columns, f.Rows
	}
	for _, d := range drafts {
		if err := m.add(d, leaves); err != nil {
			return nil, err
		}
	}
	if m.keeps() {
		m.groups = m.list(m.footer[4])
	} else if len(drafts) > 0 {
		m.rows = m.fields[0].added.rows
	}
	for _, f := range m.fields {
		if f.added != nil && f.added.rows != m.rows {
			return nil, fmt.Errorf("the column %q would have %d rows, and the others have %d", f.name, f.added.rows, m.rows)
		}
	}
	return m.write, cmp.Or(m.describe(), m.err)
}

func (m *merger) keeps() bool {
	return slices.ContainsFunc(m.fields, func(f mergedField) bool { return f.added == nil })
}

// understatesChunks matches the writers that left a dictionary's header out of the length of its chunk.
var understatesChunks = regexp.MustCompile(`^parquet-mr($| version (0\.|1\.[01]\.|1\.2\.[0-8]\b))`)

// readOld reads the old footer, and the fields of its schema.
func (m *merger) readOld() (*File, error) {
	f, err := Open(m.old, m.old.Size)
	switch {
	case err != nil:
		return nil, err
	case f.footerBytes > maxMergedFooter:
		return nil, fmt.Errorf("its metadata of %d bytes is above the limit of %d for changing a column", f.footerBytes, maxMergedFooter)
	case slices.ContainsFunc(f.Columns, func(c Column) bool { return c.elsewhere }):
		return nil, errElsewhere
	}
	data, err := m.old.Metadata(f.size-8-f.footerBytes, f.footerBytes)
	if err != nil {
		return nil, err
	}
	m.footer = m.record(value{thriftStruct, data})
	elements := m.list(m.footer[2])
	if writer := m.string(m.footer[6]); understatesChunks.MatchString(writer) {
		return nil, fmt.Errorf("its writer, %.100q, gave wrong sizes to its columns", writer)
	} else if len(elements) == 0 {
		return nil, malformed("it has no schema")
	}
	m.root = m.record(elements[0])
	var leaves, unread int64
	for _, encoded := range elements[1:] {
		var e element
		if m.with(encoded, func(t *thrift) { e = readElement(t) }); unread == 0 {
			m.fields, unread = append(m.fields, mergedField{name: e.name, from: int(leaves)}), 1
		}
		if unread += max(e.children, 0) - 1; e.leaf {
			leaves++
		}
		last := &m.fields[len(m.fields)-1]
		last.elements, last.end = append(last.elements, encoded), int(leaves)
	}
	return f, m.err
}

func (m *merger) add(d format.Keyed, leaves []Column) error {
	c, err := readDraft(d)
	if err != nil {
		return err
	}
	field, named := mergedField{name: c.Name, elements: c.schema(), added: c}, func(f mergedField) bool { return f.name == c.Name }
	switch i := slices.IndexFunc(m.fields, named); {
	case i >= 0 && slices.ContainsFunc(m.fields[i+1:], named):
		return fmt.Errorf("it has the key %q twice", c.Name)
	case i >= 0:
		m.fields[i], m.replaces = field, true
	case slices.ContainsFunc(leaves, func(leaf Column) bool { return leaf.Name == c.Name }):
		return fmt.Errorf("%q is a field of a record, and only a whole column can be replaced", c.Name)
	default:
		m.fields = append(m.fields, field)
	}
	m.added = append(m.added, c.Column)
	return nil
}

// describe brings up to date what the footer says of the columns.
func (m *merger) describe() error {
	m.root[5] = i32(int64(len(m.fields)))
	elements, oldOrders, byType := []value{m.root.encode()}, m.list(m.footer[7]), record{1: record{}.encode()}.encode()
	var orders []value
	for _, f := range m.fields {
		if elements = append(elements, f.elements...); f.added != nil {
			orders = append(orders, byType)
		} else if f.end <= len(oldOrders) {
			orders = append(orders, oldOrders[f.from:f.end]...)
		}
	}
	if m.footer[2], m.footer[3] = listOf(thriftStruct, elements...), i64(m.rows); len(oldOrders) > 0 {
		m.footer[7] = listOf(thriftStruct, orders...)
	}
	pairs, err := m.annotations()
	m.footer[5] = listOf(thriftStruct, pairs...)
	return err
}

// annotations returns the file's keys and values. Some libraries keep a schema of their own there, and trust it over the
// file's. Those of Arrow and pandas are corrected, and those of Spark and Avro left out.
func (m *merger) annotations() (pairs []value, err error) {
	pair := func(key, content string) value { return record{1: text(key), 2: text(content)}.encode() }
	var schema []byte
	for _, encoded := range m.list(m.footer[5]) {
		old := m.record(encoded)
		switch key := m.string(old[1]); key {
		case arrowSchemaKey:
			if schema, err = base64.StdEncoding.DecodeString(m.string(old[2])); err != nil {
				return nil, malformed("its Arrow schema is not in base64")
			}
		case arrow.PandasKey:
			pairs = append(pairs, pair(key, arrow.RetypeForPandas(m.string(old[2]), m.added)))
		case "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema":
		default:
			pairs = append(pairs, encoded)
		}
	}
	if schema == nil && m.keeps() {
		return pairs, nil
	}
	if schema == nil { // the order is that of the fields, of which some may have been replaced
		for i, f := range m.fields {
			m.added[i] = f.added.Column
		}
	}
	schema, err = arrow.WithColumns(schema, m.added)
	return append(pairs, pair(arrowSchemaKey, base64.StdEncoding.EncodeToString(schema))), err
}

func (m *merger) write(out io.Writer) error {
	m.out = out
	if _, err := io.WriteString(m, magic); err != nil {
		return err
	}
	if !m.keeps() {
		m.groups = m.newGroups()
	}
	var groups []value
	var first int64
	for _, encoded := range m.groups {
		group := m.record(encoded)
		if rows := m.int(group[3]); rows > 0 {
			if err := m.writeGroup(group, first, rows); err != nil {
				return err
			}
			groups, first = append(groups, group.encode()), first+rows
		}
	}
	m.footer[4] = listOf(thriftStruct, groups...)
	footer := m.footer.encode().data
	_, err := m.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return errors.Join(err, m.err)
}

// newGroups cuts the rows of a file that has only new columns.
func (m *merger) newGroups() (groups []value) {
	var rowBytes int64
	for _, c := range m.added {
		rowBytes += c.Row.Size() * c.DType.Size()
	}
	for first, each := int64(0), max(rowGroupBytes/rowBytes, 1); first < m.rows; first += each {
		groups = append(groups, record{3: i64(min(each, m.rows-first))}.encode())
	}
	return groups
}

// writeGroup writes a RowGroup's columns, and changes it to match.
func (m *merger) writeGroup(group record, first, rows int64) error {
	old, start := m.list(group[1]), m.written
	var chunks []movedChunk
	for _, f := range m.fields {
		if f.added != nil {
			c, err := m.writeChunk(f.added, first, rows)
			if chunks = append(chunks, movedChunk{record: c, metadata: m.record(c[3])}); err != nil {
				return err
			}
			continue
		} else if f.end > len(old) {
			return errMisfit
		}
		for _, encoded := range old[f.from:f.end] {
			c, err := m.copyChunk(encoded)
			if chunks = append(chunks, c); err != nil {
				return err
			}
		}
	}
	group[5], group[6] = i64(start), i64(m.written-start)
	for _, move := range []func(movedChunk) error{m.copyBloomFilter, m.copyColumnIndex, m.copyOffsetIndex} {
		for _, c := range chunks {
			if err := move(c); err != nil {
				return err
			}
		}
	}
	var columns []value
	var uncompressed int64
	for _, c := range chunks {
		c.record[3] = c.metadata.encode()
		columns, uncompressed = append(columns, c.encode()), uncompressed+m.int(c.metadata[6])
	}
	if group[1], group[2] = listOf(thriftStruct, columns...), i64(uncompressed); m.replaces {
		delete(group, 4) // the columns by which the rows are sorted
	}
	delete(group, 7) // its ordinal, which only encryption needs
	return m.err
}
