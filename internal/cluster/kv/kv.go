// Package kv keeps small JSON records with compare-and-set: in a folder for commands that share a store, and in a
// JetStream key-value bucket for a cluster, whose heartbeats are in a stream in memory. A key is a kind and an ID of
// letters, digits and hyphens.
package kv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// Revision identifies a record's contents. Absent is the revision of a record that does not exist.
type Revision uint64

const (
	// Absent makes a write succeed only if there is no record.
	Absent Revision = 0
	// Any makes a write succeed whatever is there.
	Any Revision = math.MaxUint64
)

var (
	// ErrMissing says that there is no such record.
	ErrMissing = errors.New("no such record")
	// ErrConflict says that a record is not at the revision given.
	ErrConflict = errors.New("the record has changed")
	// ErrDamaged says that a record cannot be decoded.
	ErrDamaged = errors.New("is damaged")
)

// Store holds records. Its methods are safe for concurrent use, also between processes.
type Store interface {
	Get(ctx context.Context, kind, id string) ([]byte, Revision, error)
	Put(ctx context.Context, kind, id string, value []byte, at Revision) (Revision, error)
	// Delete does nothing if there is no record.
	Delete(ctx context.Context, kind, id string, at Revision) error
	List(ctx context.Context, kind string) (ids []string, err error)
}

// Table is the records of one kind, as values of T.
type Table[T any] struct {
	Store Store
	Kind  string
}

// Get returns a record.
func (t Table[T]) Get(ctx context.Context, id string) (value T, at Revision, err error) {
	data, at, err := t.Store.Get(ctx, t.Kind, id)
	if err == nil {
		if err = json.Unmarshal(data, &value); err != nil {
			err = fmt.Errorf("the %s record %s %w: %w", t.Kind, id, ErrDamaged, err)
		}
	}
	return value, at, err
}

// Put writes a record if it is at a revision.
func (t Table[T]) Put(ctx context.Context, id string, value T, at Revision) (Revision, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return 0, err
	}
	return t.Store.Put(ctx, t.Kind, id, data.Bytes(), at)
}

// Delete removes a record if it is at a revision.
func (t Table[T]) Delete(ctx context.Context, id string, at Revision) error {
	return t.Store.Delete(ctx, t.Kind, id, at)
}

// IDs lists the records.
func (t Table[T]) IDs(ctx context.Context) ([]string, error) { return t.Store.List(ctx, t.Kind) }

// All returns every record that can be read, and an error for those that cannot.
func (t Table[T]) All(ctx context.Context) ([]T, error) {
	ids, failed := t.IDs(ctx)
	values := make([]T, 0, len(ids))
	for _, id := range ids {
		if value, _, err := t.Get(ctx, id); err == nil {
			values = append(values, value)
		} else if !errors.Is(err, ErrMissing) {
			failed = errors.Join(failed, err)
		}
	}
	return values, failed
}
