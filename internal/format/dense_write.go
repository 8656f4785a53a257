package format

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"outcore/chunk"
	"outcore/internal/base/direct"
	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
)

// createDense opens the temporary file of a format that holds one array, and writes all but the elements.
func (d Draft) createDense() (Sink, error) {
	header, footer, err := d.frame()
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if replaced, err := os.Stat(d.Path); err == nil {
		mode = replaced.Mode().Perm()
	}
	file, err := os.OpenFile(d.Temporary(), os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	s := &denseSink{file: file, places: strided.Dense(nil, d.DType.Size(), d.Shape), written: make(chan [2]int64, 64)}
	s.places.Offset = int64(len(header))
	end := s.places.Offset + d.Shape.Size()*d.DType.Size()
	if err = host.Reserve(file, 0, end+int64(len(footer))); err == nil {
		_, err = file.WriteAt(header, 0)
	}
	if err == nil {
		_, err = file.WriteAt(footer, end)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if end >= direct.LeastFile {
		s.direct = direct.Open(file)
	}
	s.flusher.Go(func() {
		for extent := range s.written {
			host.StartWriteback(file, extent[0], extent[1]-extent[0])
		}
	})
	return s, nil
}

// leastDirectRun is the shortest run of a large file that bypasses the page cache.
const leastDirectRun = 256 << 10

// denseSink writes elements in C order, and has the disk start on them while the next are computed. It is a
// direct.Background, whose Sync and Close wait for its writes.
type denseSink struct {
	file    *os.File
	direct  *direct.Writer // or nil
	places  strided.Array
	written chan [2]int64
	flusher sync.WaitGroup
	// turn is held while a tile is written. The kernel lets one thread at a time write to a file, and threads that take
	// turns by the row spend their time waking each other.
	turn sync.Mutex
}

func (s *denseSink) Write(_ context.Context, box chunk.Region, tile strided.Array, _ []byte) error {
	places := s.places.Box(box)
	if s.direct != nil && strided.WriteBytes(places, tile) >= leastDirectRun {
		return strided.Write(s.direct, places, tile)
	}
	s.turn.Lock()
	err := strided.Write(s.file, places, tile)
	if s.turn.Unlock(); err != nil {
		return err
	}
	// A tile of short rows shares its pages with its neighbours, so the last in a band sends the whole band.
	low, high := places.Extent()
	if high-low > tile.Len()*tile.Size {
		for axis := 1; axis < len(box); axis++ {
			if box[axis].Last() < s.places.Axes[axis].Len-1 {
				return nil
			}
		}
		low, high = s.places.Box(box[:1]).Extent()
	}
	select {
	case s.written <- [2]int64{low, high}:
	default: // the disk has enough to do
	}
	return nil
}

func (s *denseSink) After(do func() error) error {
	if s.direct == nil {
		return do()
	}
	return s.direct.After(do)
}

func (s *denseSink) Flush() error {
	if s.direct == nil {
		return nil
	}
	return s.direct.Flush()
}

func (s *denseSink) Sync() error { return errors.Join(s.Flush(), s.file.Sync()) }

func (s *denseSink) Close() (err error) {
	close(s.written)
	if s.flusher.Wait(); s.direct != nil {
		err = s.direct.Close()
	}
	return errors.Join(err, s.file.Close())
}
