package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/ristretto/v2/z"
)

func badgerOptions(folder string) badger.Options {
	o := badger.DefaultOptions(folder).WithLogger(nil).
		WithMemTableSize(1 << 20).WithNumMemtables(2).WithNumCompactors(0).WithBaseTableSize(1 << 20).
		WithValueThreshold(valueThreshold).WithValueLogFileSize(1 << 20).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnTableRead)
	o.TableSizeMultiplier = 1 // a table is built in memory
	return o
}

// places has a pointer for each block of a shard that is being written. It is a sparse file in the order of the blocks'
// numbers, so it takes no memory and needs no sorting.
type places struct {
	file  *os.File
	first int64 // no block before this one is set
}

func newPlaces(folder string) (*places, error) {
	file, err := os.Create(filepath.Join(folder, "PLACES"))
	return &places{file, math.MaxInt64 / pointerBytes}, err
}

func (p *places) set(e entry) error {
	p.first = min(p.first, e.block)
	_, err := p.file.WriteAt(e.encoded(), e.block*pointerBytes)
	return err
}

var nowhere = pointer{}.encoded()

func (p *places) has(n int64) (bool, error) {
	place := make([]byte, pointerBytes)
	if _, err := p.file.ReadAt(place, n*pointerBytes); !errors.Is(err, io.EOF) {
		return !bytes.Equal(place, nowhere), err
	}
	return false, nil
}

// each calls do with each block that is set and its encoded pointer, in order.
func (p *places) each(do func(n int64, place []byte) error) error {
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	from := min(p.first*pointerBytes, info.Size())
	table, place := bufio.NewReaderSize(io.NewSectionReader(p.file, from, info.Size()-from), 64<<10), make([]byte, pointerBytes)
	for n := p.first; n < info.Size()/pointerBytes && err == nil; n++ {
		if _, err = io.ReadFull(table, place); err == nil && !bytes.Equal(place, nowhere) {
			err = do(n, place)
		}
	}
	return err
}

func (p *places) remove() error { return errors.Join(p.file.Close(), os.Remove(p.file.Name())) }

// writeIndex has badger write the index of a folder's value logs, and checks that it opens with as many keys. Badger only
// logs some errors, after which the folder may name a table that is not there.
func writeIndex(folder string, blocks *places) (err error) {
	defer containDamage(&err, debug.SetPanicOnFault(true))
	if err := checkRoom(folder, -headroom/2); err != nil { // this is what the headroom is for
		return err
	}
	// Badger is not shown the logs: it would read the last one through its mapping, which makes up to 2 GiB resident.
	noLogs := filepath.Join(folder, "no-logs")
	db, err := badger.Open(badgerOptions(folder).WithValueDir(noLogs))
	if err != nil {
		return err
	}
	written, err := streamPointers(db, blocks)
	if err = errors.Join(err, db.Close(), os.RemoveAll(noLogs)); err != nil {
		return err
	}
	if db, err = badger.Open(badgerOptions(folder).WithReadOnly(true)); err != nil {
		return err
	}
	kept := 0
	if err = eachBlock(db, func(int64) { kept++ }); err == nil && kept != written {
		err = fmt.Errorf("badger kept %d of %d blocks", kept, written)
	}
	return errors.Join(err, db.Close())
}

// streamPointers fills an empty database, and returns the number of its keys.
func streamPointers(db *badger.DB, blocks *places) (count int, err error) {
	const batchBytes = 64 << 10
	stream, batch := db.NewStreamWriter(), z.NewBuffer(batchBytes, "pointers")
	defer batch.Release() //nolint:errcheck // it is on the heap
	if err = stream.PrepareIncremental(); err == nil {
		err = blocks.each(func(n int64, place []byte) error {
			badger.KVToBuffer(&pb.KV{Key: key(n), Version: keyVersion, Value: place, Meta: []byte{pointerFlag}}, batch)
			if count++; batch.LenNoPadding() < batchBytes {
				return nil
			}
			defer batch.Reset()
			return stream.Write(batch)
		})
	}
	if err == nil {
		err = stream.Write(batch)
	}
	if err != nil {
		stream.Cancel()
		return count, err
	}
	return count, stream.Flush()
}
