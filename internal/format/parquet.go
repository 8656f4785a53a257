package format

import (
	"context"
	"errors"
	"io"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format/parquet"
)

func init() { codecs[".parquet"] = codec{open: fromFile(openParquet)} }

// leastParquetBatch is the rows up to which small row groups are joined, and decoded as one.
const leastParquetBatch = 32 << 10

// parquetColumn is a column whose type and length are known, and whose chunks have not been looked for. That takes a
// walk through the footer, which listing a file's columns must not do for each.
type parquetColumn struct {
	*batched
	index int
}

func openParquet(f *file, key string) (Source, error) {
	footer, err := parquet.Open(f, f.size)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(footer.Columns))
	for i, c := range footer.Columns {
		keys[i] = c.Name
	}
	chosen, err := choose(key, keys, func(i int) (Source, error) {
		c := footer.Columns[i]
		if c.DType == 0 {
			return nil, errors.New("it holds " + c.Holds + notNumbers)
		} else if c.HasNulls && c.DType.Kind() != chunk.Float {
			return nil, errNulls(c.DType)
		}
		whole := newBatched(f, c.DType, nil, nil)
		return parquetColumn{whole, i}, whole.add(footer.Rows, batch{})
	})
	if err != nil {
		return nil, err
	}
	index := chosen.(parquetColumn).index
	chunks, err := footer.Chunks(index)
	if err != nil {
		return nil, err
	}
	return batchParquet(f, footer.Columns[index], chunks)
}

func batchParquet(f *file, c parquet.Column, chunks []parquet.Chunk) (Source, error) {
	source := newBatched(f, c.DType, nil, nil)
	for len(chunks) > 0 {
		n, rows := 1, chunks[0].Rows
		for ; n < len(chunks) && rows+chunks[n].Rows <= leastParquetBatch; n++ {
			rows += chunks[n].Rows
		}
		joined := chunks[:n]
		decode := func(context.Context) (io.Reader, error) { return decodeParquet(f, c, joined), nil }
		if err := source.add(rows, batch{decode: decode}); err != nil {
			return nil, err
		}
		chunks = chunks[n:]
	}
	return source, nil
}

func decodeParquet(f *file, c parquet.Column, chunks []parquet.Chunk) io.Reader {
	gap := int64(strided.Gap)
	if f.remote { // a request costs as much as many bytes
		gap = remoteBytes / 4
	}
	reader := parquet.NewReader(f, f.size, c, chunks, gap)
	return &pulled{next: func() ([]byte, error) {
		elements, err := reader.Next()
		if errors.Is(err, parquet.ErrNulls) {
			err = errNulls(c.DType)
		}
		return elements, err
	}}
}
