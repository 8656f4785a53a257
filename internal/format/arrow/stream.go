package arrow

import (
	"io"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"outcore/chunk"
)

// streamBatchBytes is the size of a stream's batches, unless one row is larger.
const streamBatchBytes = 4 << 20

// WriteStream writes a tensor as an IPC stream of one column. It holds no elements: send writes the next bytes of them,
// in C order.
func WriteStream(w io.Writer, d chunk.DType, shape chunk.Shape, send func(w io.Writer, bytes int64) error) error {
	if err := CheckColumn(d, shape); err != nil {
		return err
	}
	rows := min(max(streamBatchBytes/(shape[1:].Size()*d.Size()), 1), shape[0])
	blank, err := newBlankColumn("", d, shape.With(0, rows))
	if err != nil {
		return err
	}
	defer blank.close()
	writer := ipc.NewWriter(&filler{w, blank, send}, ipc.WithSchema(blank.batch(0).Schema()))
	for first := int64(0); first < shape[0] && err == nil; first += rows {
		err = writer.Write(blank.batch(min(rows, shape[0]-first)))
	}
	if err != nil { // the mark of the end must not follow
		return err
	}
	return writer.Close()
}

// filler passes on what Arrow's writer writes, with the true elements in the place of the blank ones.
type filler struct {
	out   io.Writer
	blank *blankColumn
	send  func(w io.Writer, bytes int64) error
}

func (f *filler) Write(p []byte) (int, error) {
	if f.blank.is(p) {
		return len(p), f.send(f.out, int64(len(p)))
	}
	return f.out.Write(p)
}
