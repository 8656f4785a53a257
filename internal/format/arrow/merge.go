package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"outcore/internal/format"
)

// An Arrow file is merged a batch at a time. The buffers of the columns that stay are copied as they are, whatever
// their type or compression, and each new column is cut into the same batches.

// mergedColumn is a column of the old file, or else a new one.
type mergedColumn struct {
	field     schemaField
	from, end place // among the old columns
	added     *column
}

type merger struct {
	old     *ipcFile
	columns []mergedColumn
	// whole is the place after all the old columns.
	whole place
	// dictionaries has the IDs of those that the columns use.
	dictionaries map[int64]bool
	fields       int // that have been searched for them
	// keeps says that some old column stays, and so the old batches do.
	keeps bool
	rows  int64

	out     io.Writer
	written int64
	// blocks lists the messages that have been written, by their kind, as a footer does.
	blocks map[byte][]byte
}

func merge(old *format.File, drafts []format.Keyed) (_ func(io.Writer) error, err error) {
	m := &merger{dictionaries: map[int64]bool{}, blocks: map[byte][]byte{}}
	if old == nil {
		old = drafts[0].File
	}
	if m.old, err = readFile(old); err != nil {
		return nil, err
	}
	for _, field := range m.old.schema.children(1) {
		c := mergedColumn{field: schemaField{field}, from: m.whole}
		c.end = c.from.past(c.field, 0)
		m.columns, m.whole = append(m.columns, c), c.end
	}
	for _, d := range drafts {
		if err := m.add(d); err != nil {
			return nil, err
		}
	}
	for _, c := range m.columns {
		m.keeps = m.keeps || c.added == nil
		m.findDictionaries(c.field, 0)
	}
	return m.write, m.checkRows()
}

func (m *merger) add(d format.Keyed) error {
	draft, err := readFile(d.File)
	if err != nil {
		return err
	}
	c := mergedColumn{field: schemaField{draft.schema.children(1)[0]}}
	if c.added, err = readColumn(draft, c.field, place{}); err != nil {
		return err
	}
	named := func(c mergedColumn) bool { return c.field.text(0) == d.Key }
	if i := slices.IndexFunc(m.columns, named); i < 0 {
		m.columns = append(m.columns, c)
	} else if slices.ContainsFunc(m.columns[i+1:], named) {
		return fmt.Errorf("it has the key %q twice", d.Key)
	} else {
		m.columns[i] = c
	}
	return nil
}

func (m *merger) findDictionaries(f schemaField, depth int) {
	if m.fields++; depth > maxDepth || m.fields > maxFields {
		panic("its fields nest too deeply")
	} else if f.at(4) != 0 {
		m.dictionaries[f.child(4).GetInt64Slot(slot(0), 0)] = true
	}
	for _, child := range f.children(5) {
		m.findDictionaries(schemaField{child}, depth+1)
	}
}

// checkRows checks that all columns have one length, and that the batches have the buffers that the schema says.
func (m *merger) checkRows() error {
	if m.keeps {
		err := m.old.batches(func(b recordBatch) error {
			rows, buffers := b.GetInt64Slot(slot(0), 0), b.vector(2, 16)
			if rows < 0 || m.rows+rows < 0 || len(b.vector(1, 16)) != 16*m.whole.node || len(buffers) != 16*b.bufferStarts(m.whole)(m.whole) {
				return errors.New("a batch does not match its schema")
			}
			for i := range len(buffers) / 16 {
				if _, err := m.old.Section(b.body+long(buffers, 2*i), long(buffers, 2*i+1)); err != nil {
					return err
				}
			}
			m.rows += rows
			return nil
		})
		if err != nil {
			return err
		}
	} else if len(m.columns) > 0 {
		m.rows = m.columns[0].added.Layout().Shape[0]
	}
	for _, c := range m.columns {
		if c.added != nil && c.added.Layout().Shape[0] != m.rows {
			return fmt.Errorf("the column %q would have %d rows, and the others have %d", c.field.text(0), c.added.Layout().Shape[0], m.rows)
		}
	}
	return nil
}

// bufferStarts returns a function that gives the number of the first buffer at a place, up to end. A column of views
// has another number of buffers in each batch.
func (b recordBatch) bufferStarts(end place) func(place) int {
	extra := make([]int, end.views+1)
	for i := range end.views {
		extra[i+1] = extra[i] + int(long(b.vector(4, 8), i))
	}
	return func(p place) int { return p.buffer + extra[p.views] }
}

func (m *merger) Write(p []byte) (int, error) {
	n, err := m.out.Write(p)
	m.written += int64(n)
	return n, err
}

func (m *merger) write(out io.Writer) (err error) {
	m.out = out
	b, start := newBuilder(), []byte{}
	if m.old.isFile() {
		start = []byte(magic + "\x00\x00")
	}
	header := changes{0: m.old.version(), 1: schemaMessage, 2: m.schema(b)}
	if _, err := m.Write(append(start, b.message(b.table(m.old.first, messageLayout, header))...)); err != nil {
		return err
	}
	var row int64
	if m.keeps {
		err = m.old.messages(true, func(message ipcMessage) error {
			if message.kind() != batchMessage {
				return m.copyDictionary(message)
			}
			rows := message.child(2).GetInt64Slot(slot(0), 0)
			row += rows
			return m.writeBatch(message, row-rows, rows)
		})
	} else {
		err = m.writeBatch(ipcMessage{}, 0, m.rows)
	}
	if err != nil {
		return err
	}
	end := []byte(continuation + "\x00\x00\x00\x00")
	if m.old.isFile() {
		b.Reset()
		b.Finish(b.table(m.old.footer, footerLayout, changes{
			1: m.schema(b), 2: b.structs(m.blocks[dictionaryMessage], 24), 3: b.structs(m.blocks[batchMessage], 24),
		}))
		end = slices.Concat(end, b.FinishedBytes(), binary.LittleEndian.AppendUint32(nil, uint32(b.Offset())), []byte(magic))
	}
	_, err = m.Write(end)
	return err
}

func (m *merger) schema(b *builder) reference {
	var fields []table
	var added []Column
	for _, c := range m.columns {
		if fields = append(fields, c.field.table); c.added != nil {
			added = append(added, Column{c.field.text(0), c.added.own, c.added.Layout().Shape[1:]})
		}
	}
	return b.schema(m.old.schema, fields, added)
}

// note adds the message that is about to be written to the footer's lists.
func (m *merger) note(kind byte, metadata, body int64) {
	if m.old.isFile() {
		m.blocks[kind] = appendLongs(m.blocks[kind], m.written, metadata, body)
	}
}

func appendLongs(vector []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		vector = binary.LittleEndian.AppendUint64(vector, uint64(n))
	}
	return vector
}

func (m *merger) copyDictionary(message ipcMessage) error {
	if message.kind() != dictionaryMessage || !m.dictionaries[message.child(2).GetInt64Slot(slot(0), 0)] {
		return nil
	}
	m.note(dictionaryMessage, message.body-message.start, message.end()-message.body)
	return m.old.CopyTo(m, message.start, message.end()-message.start)
}

// bodyPart is a buffer of a batch: a prefix, and then a range of a file.
type bodyPart struct {
	prefix         []byte
	file           *format.File
	offset, length int64
}

// leftUncompressed starts a buffer of a compressed batch that is stored as it is.
var leftUncompressed = bytes.Repeat([]byte{0xff}, 8)

// slice returns the nodes and the buffers of some rows of a column that outcore wrote.
func (c *column) slice(first, rows int64, compressed bool) (nodes []byte, parts []bodyPart) {
	row, size := c.Layout().Shape[1:].Size(), c.Layout().DType.Size()
	if len(c.lists) > 0 {
		nodes, parts = appendLongs(nodes, rows, 0), append(parts, bodyPart{})
	}
	var values bodyPart
	if rows > 0 {
		values = bodyPart{file: c.file, offset: c.Batches[0].Offset + first*row*size, length: rows * row * size}
	}
	if rows > 0 && compressed {
		values.prefix = leftUncompressed
	}
	return appendLongs(nodes, rows*row, 0), append(parts, bodyPart{}, values)
}

// writeBatch writes some rows, which are those of an old batch if any old column stays.
func (m *merger) writeBatch(message ipcMessage, first, rows int64) error {
	var old recordBatch
	var bufferAt func(place) int
	if m.keeps {
		old = recordBatch{message.child(2), message.body}
		bufferAt = old.bufferStarts(m.whole)
	}
	var nodes, buffers, views []byte
	var parts []bodyPart
	for _, c := range m.columns {
		if c.added != nil {
			moreNodes, moreParts := c.added.slice(first, rows, m.keeps && old.at(3) != 0)
			nodes, parts = append(nodes, moreNodes...), append(parts, moreParts...)
			continue
		}
		nodes = append(nodes, old.vector(1, 16)[16*c.from.node:16*c.end.node]...)
		views = append(views, old.vector(4, 8)[8*c.from.views:8*c.end.views]...)
		for i, places := bufferAt(c.from), old.vector(2, 16); i < bufferAt(c.end); i++ {
			parts = append(parts, bodyPart{file: m.old.File, offset: old.body + long(places, 2*i), length: long(places, 2*i+1)})
		}
	}
	var body int64
	for _, part := range parts {
		length := int64(len(part.prefix)) + part.length
		buffers, body = appendLongs(buffers, body, length), body+length+(-length&7)
	}
	b := newBuilder()
	batch := changes{0: rows, 1: b.structs(nodes, 16), 2: b.structs(buffers, 16)}
	if len(views) > 0 {
		batch[4] = b.structs(views, 8)
	}
	header := changes{0: m.old.version(), 1: batchMessage, 2: b.table(old.table, batchLayout, batch), 3: body}
	metadata := b.message(b.table(message.table, messageLayout, header))
	m.note(batchMessage, int64(len(metadata)), body)
	_, err := m.Write(metadata)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = m.writePart(parts[i])
	}
	return err
}

func (m *merger) writePart(part bodyPart) error {
	if part.length == 0 {
		return nil
	} else if _, err := m.Write(part.prefix); err != nil {
		return err
	}
	// This goes past m.Write, so that out may read into a buffer of its own.
	if err := part.file.CopyTo(m.out, part.offset, part.length); err != nil {
		return err
	}
	m.written += part.length
	_, err := m.Write(make([]byte, -part.length&7))
	return err
}
