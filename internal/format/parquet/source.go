package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

func init() { format.Register(format.Codec{Open: format.FromFile(openSource)}, ".parquet") }

// leastBatch is the rows up to which small row groups are joined, and decoded as one.
const leastBatch = 32 << 10

// listedColumn is a column whose type and length are known, and whose chunks have not been looked for. That takes a
// walk through the footer, which listing a file's columns must not do for each.
type listedColumn struct {
	*format.Batched
	index int
}

func openSource(f *format.File, key string) (format.Source, error) {
	footer, err := Open(f, f.Size)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(footer.Columns))
	for i, c := range footer.Columns {
		keys[i] = c.Name
	}
	chosen, err := format.Choose(key, keys, func(i int) (format.Source, error) {
		c := footer.Columns[i]
		if c.DType == 0 {
			return nil, fmt.Errorf("it holds %s, %w", c.Holds, format.ErrNotNumbers)
		} else if c.HasNulls && c.DType.Kind() != chunk.Float {
			return nil, format.ErrNulls(c.DType)
		}
		whole := format.NewBatched(f, c.DType, nil, nil)
		return listedColumn{whole, i}, whole.Add(footer.Rows, format.Batch{})
	})
	if err != nil {
		return nil, err
	}
	index := chosen.(listedColumn).index
	chunks, err := footer.Chunks(index)
	if err != nil {
		return nil, err
	}
	return joinChunks(f, footer.Columns[index], chunks)
}

func joinChunks(f *format.File, c Column, chunks []Chunk) (format.Source, error) {
	source := format.NewBatched(f, c.DType, nil, nil)
	for len(chunks) > 0 {
		n, rows := 1, chunks[0].Rows
		for ; n < len(chunks) && rows+chunks[n].Rows <= leastBatch; n++ {
			rows += chunks[n].Rows
		}
		joined := chunks[:n]
		decode := func(context.Context) (io.Reader, error) { return decodeChunks(f, c, joined), nil }
		if err := source.Add(rows, format.Batch{Decode: decode}); err != nil {
			return nil, err
		}
		chunks = chunks[n:]
	}
	return source, nil
}

func decodeChunks(f *format.File, c Column, chunks []Chunk) io.Reader {
	gap := int64(strided.Gap)
	if f.Remote { // a request costs as much as many bytes
		gap = format.RemoteBytes / 4
	}
	reader := NewReader(f, f.Size, c, chunks, gap)
	return &format.Pulled{Next: func() ([]byte, error) {
		elements, err := reader.Next()
		if errors.Is(err, ErrNulls) {
			err = format.ErrNulls(c.DType)
		}
		return elements, err
	}}
}
