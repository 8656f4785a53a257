package arrow

import (
	"encoding/binary"
	"errors"
	"fmt"

	"outcore/internal/format"
)

const (
	magic = "ARROW1"
	// continuation stands before each message.
	continuation = "\xff\xff\xff\xff"
)

// The members of the union MessageHeader.
const (
	schemaMessage byte = iota + 1
	dictionaryMessage
	batchMessage
)

// ipcMessage is a message's metadata, and where that and its body start.
type ipcMessage struct {
	table
	start, body int64
}

func (m ipcMessage) kind() byte { return m.GetByteSlot(slot(1), 0) }

func (m ipcMessage) end() int64 { return m.body + m.GetInt64Slot(slot(3), 0) }

// recordBatch is a record batch's metadata, and where its body is.
type recordBatch struct {
	table
	body int64
}

// readMessage returns the message at an offset, or false at the end of a stream.
func readMessage(f *format.File, offset int64) (m ipcMessage, found bool, err error) {
	if offset == f.Size {
		return m, false, nil
	}
	prefix, err := f.Metadata(offset, 8)
	if err == nil && string(prefix[:4]) != continuation {
		err = errors.New("it is not an Arrow IPC file (Feather version 1 is not supported), or is damaged")
	}
	if err != nil || binary.LittleEndian.Uint32(prefix[4:]) == 0 {
		return m, false, err
	}
	data, err := f.Metadata(offset+8, int64(binary.LittleEndian.Uint32(prefix[4:])))
	if err != nil {
		return m, false, err
	}
	m = ipcMessage{rootTable(data), offset, offset + 8 + int64(len(data))}
	_, err = f.Section(m.body, m.end()-m.body)
	return m, err == nil, err
}

// ipcFile is an IPC file, which has a footer, or a stream, whose first message has its schema.
type ipcFile struct {
	*format.File
	schema, footer, first table
	second                int64 // where a stream's second message starts
}

func (f *ipcFile) isFile() bool { return f.footer.Table != nil }

// version returns that of the metadata.
func (f *ipcFile) version() int16 {
	if f.isFile() {
		return f.footer.GetInt16Slot(slot(0), 0)
	}
	return f.first.GetInt16Slot(slot(0), 0)
}

func readFile(f *format.File) (*ipcFile, error) {
	a := &ipcFile{File: f}
	if start, _ := f.Metadata(0, 6); string(start) == magic {
		end, err := f.Metadata(f.Size-10, 10)
		if err != nil || string(end[4:]) != magic {
			return nil, errors.Join(errors.New("it is truncated: it does not end as an Arrow file does"), err)
		}
		length := int64(binary.LittleEndian.Uint32(end))
		data, err := f.Metadata(f.Size-10-length, length)
		if err != nil {
			return nil, err
		}
		a.footer = rootTable(data)
		a.schema = a.footer.child(1)
	} else if first, found, err := readMessage(f, 0); found {
		a.first, a.schema, a.second = first.table, first.child(2), first.end()
	} else {
		return nil, errors.Join(err, errors.New("it has no Arrow schema"))
	}
	if a.schema.GetInt16Slot(slot(0), 0) != 0 {
		return nil, errors.New("big-endian Arrow files are not supported")
	}
	return a, nil
}

// messages visits the messages after the schema. Of a file it skips the dictionaries, unless they are asked for.
func (f *ipcFile) messages(dictionaries bool, visit func(ipcMessage) error) error {
	for offset := f.second; !f.isFile(); {
		m, found, err := readMessage(f.File, offset)
		if !found {
			return err
		} else if err := visit(m); err != nil {
			return err
		}
		offset = m.end()
	}
	lists := [][]byte{f.footer.vector(2, 24), f.footer.vector(3, 24)}
	if !dictionaries {
		lists = lists[1:]
	}
	for _, blocks := range lists {
		for ; len(blocks) > 0; blocks = blocks[24:] {
			m, found, err := readMessage(f.File, long(blocks, 0))
			if !found {
				return errors.Join(err, fmt.Errorf("its batch at offset %d cannot be read", long(blocks, 0)))
			} else if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *ipcFile) batches(visit func(recordBatch) error) error {
	return f.messages(false, func(m ipcMessage) error {
		if m.kind() != batchMessage {
			return nil
		}
		return visit(recordBatch{m.child(2), m.body})
	})
}
