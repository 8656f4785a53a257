package parquet

// movedChunk is a ColumnChunk whose pages have been written, and its ColumnMetaData. What it has outside them follows
// the row group.
type movedChunk struct {
	record
	metadata record
	shift    int64 // by which its pages have moved
}

// copyRange copies a part of the old file, and returns its new offset.
func (m *merger) copyRange(offset, length int64) (value, error) {
	start := m.written
	if _, err := m.old.Section(offset, length); err != nil {
		return value{}, err
	}
	return i64(start), m.old.CopyTo(m, offset, length)
}

func (m *merger) copyChunk(encoded value) (movedChunk, error) {
	var pages Chunk
	m.with(encoded, func(t *thrift) { pages = readChunk(t).Chunk })
	c := movedChunk{record: m.record(encoded), shift: m.written - pages.offset}
	c.metadata, c.record[2] = m.record(c.record[3]), i64(0)
	for _, page := range []int64{9, 10, 11} { // the first of data, the index and the dictionary
		if offset := m.int(c.metadata[page]); offset >= pages.offset {
			c.metadata[page] = i64(offset + c.shift)
		} else {
			delete(c.metadata, page)
		}
	}
	_, err := m.copyRange(pages.offset, pages.length)
	return c, err
}

func (m *merger) copyBloomFilter(c movedChunk) (err error) {
	offset := m.int(c.metadata[14])
	if offset <= 0 {
		return nil
	}
	var bitset int64
	header := &thrift{window: window{from: m.old, next: offset, end: m.old.Size}, kind: thriftStruct}
	if readInts(header, &bitset); header.err != nil {
		return header.err
	}
	c.metadata[14], err = m.copyRange(offset, header.offset()-offset+bitset)
	return err
}

func (m *merger) copyColumnIndex(c movedChunk) (err error) {
	if offset := m.int(c.record[6]); offset > 0 {
		c.record[6], err = m.copyRange(offset, m.int(c.record[7]))
	}
	return err
}

// copyOffsetIndex rewrites the offsets of a chunk's pages.
func (m *merger) copyOffsetIndex(c movedChunk) error {
	offset := m.int(c.record[4])
	if offset <= 0 {
		return nil
	}
	data, err := m.old.Metadata(offset, m.int(c.record[5]))
	if err != nil {
		return err
	}
	index := m.record(value{thriftStruct, data})
	pages := m.list(index[1])
	for i, encoded := range pages {
		page := m.record(encoded)
		page[1] = i64(m.int(page[1]) + c.shift)
		pages[i] = page.encode()
	}
	index[1] = listOf(thriftStruct, pages...)
	data = index.encode().data
	c.record[4], c.record[5] = i64(m.written), i32(int64(len(data)))
	_, err = m.Write(data)
	return err
}
