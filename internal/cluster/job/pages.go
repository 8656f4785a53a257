package job

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
	"weak"

	"outcore/internal/cluster/kv"
	"outcore/internal/format"
)

// A record is written every few seconds, and has to fit a message. So the bulk of a large spec, and long results, are
// written once, in pages, and the record has only what a list of jobs shows.

// Paged has the blobs of those parts of a record that are in pages.
type Paged struct {
	Spec    *kv.Blob `json:"spec,omitempty"`
	Results *kv.Blob `json:"results,omitempty"`
}

// bulk is the parts of a spec that can be large.
type bulk struct {
	Graph     json.RawMessage   `json:"graph,omitempty"`
	Inputs    map[string]Input  `json:"inputs,omitempty"`
	Outputs   []Output          `json:"outputs,omitempty"`
	Keys      []string          `json:"keys,omitempty"`
	Variables []format.Variable `json:"variables,omitempty"`
	Groups    []format.Group    `json:"groups,omitempty"`
}

func (s *Spec) bulk() *bulk {
	return &bulk{s.Graph, s.Inputs, s.Outputs, s.Keys, s.Variables, s.Groups}
}

func (s *Spec) setBulk(b *bulk) {
	s.Graph, s.Inputs, s.Outputs, s.Keys, s.Variables, s.Groups = b.Graph, b.Inputs, b.Outputs, b.Keys, b.Variables, b.Groups
}

// outline returns what stays in the record: the names of the sources and outputs that are not for one of many keys.
func (b *bulk) outline() *bulk {
	kept := &bulk{Inputs: map[string]Input{}}
	for name, input := range b.Inputs {
		if !input.OfKey {
			kept.Inputs[name] = Input{Label: input.Label}
		}
	}
	for _, o := range b.Outputs {
		if !o.OfKey() {
			kept.Outputs = append(kept.Outputs, Output{Name: o.Name, Tensor: o.Tensor, File: o.File})
		}
	}
	return kept
}

// bulks has those that some record in this process is using, by their checksums, so that polling a job decodes none.
var bulks = struct {
	sync.Mutex
	inUse map[string]weak.Pointer[bulk]
}{inUse: map[string]weak.Pointer[bulk]{}}

func rememberBulk(checksum string, b *bulk) {
	bulks.Lock()
	defer bulks.Unlock()
	maps.DeleteFunc(bulks.inUse, func(_ string, p weak.Pointer[bulk]) bool { return p.Value() == nil })
	bulks.inUse[checksum] = weak.Make(b)
}

// fill puts back what a record has in pages.
func (s *Records) fill(ctx context.Context, r *Record) error {
	if blob := r.Paged.Spec; blob != nil {
		bulks.Lock()
		r.bulk = bulks.inUse[blob.SHA256].Value()
		bulks.Unlock()
		if r.bulk == nil {
			r.bulk = new(bulk)
			if err := s.pages.Get(ctx, r.ID, *blob, r.bulk); err != nil {
				return err
			}
			rememberBulk(blob.SHA256, r.bulk)
		}
		r.Spec.setBulk(r.bulk)
	}
	if blob := r.Paged.Results; blob != nil {
		return s.pages.Get(ctx, r.ID, *blob, &r.Results)
	}
	return nil
}

// get returns a whole record.
func (s *Records) get(ctx context.Context, from kv.Table[Record], id string) (Record, kv.Revision, error) {
	r, at, err := from.Get(ctx, id)
	if err == nil {
		err = s.fill(ctx, &r)
	}
	return r, at, err
}

// put writes a record, after those of its pages that are new.
func (s *Records) put(ctx context.Context, to kv.Table[Record], r *Record, at kv.Revision) (err error) {
	if r.Paged.Spec == nil {
		if r.Paged.Spec, err = s.page(ctx, r.ID, r.Spec.bulk()); r.Paged.Spec != nil {
			r.bulk = r.Spec.bulk()
			rememberBulk(r.Paged.Spec.SHA256, r.bulk)
		}
	}
	if r.Paged.Results == nil && err == nil {
		r.Paged.Results, err = s.page(ctx, r.ID, r.Results)
	}
	if err != nil {
		return err
	}
	kept := *r
	if r.Paged.Spec != nil {
		kept.Spec.setBulk(r.Spec.bulk().outline())
	}
	if r.Paged.Results != nil {
		kept.Results = nil
	}
	_, err = to.Put(ctx, r.ID, kept, at)
	return err
}

// page writes a part of a record in pages and returns its blob, unless it is small.
func (s *Records) page(ctx context.Context, id string, part any) (*kv.Blob, error) {
	blob, pages, err := kv.Cut(part)
	if err != nil || pages == nil {
		return nil, err
	}
	return &blob, s.pages.Put(ctx, id, blob, pages)
}

// sweepPages deletes those of jobs that have no record, unless one may be about to be written.
func (s *Records) sweepPages(ctx context.Context) error {
	pages := kv.Table[[]byte](s.pages)
	ids, err := pages.IDs(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	open, err := s.Open.IDs(ctx) // first, as a job is in the past before it stops being open
	past, failed := s.past.IDs(ctx)
	for i := 0; i < len(ids) && err == nil && failed == nil; i++ {
		if owner := kv.OwnerOfPage(ids[i]); !slices.Contains(open, owner) && !slices.Contains(past, owner) && time.Since(timeOf(owner)) > Expiry {
			err = pages.Delete(ctx, ids[i], kv.Any)
		}
	}
	return errors.Join(err, failed)
}

// timeOf returns when NewID made an ID.
func timeOf(id string) time.Time {
	seconds, _ := strconv.ParseInt(id[:max(len(id)-randomLetters, 0)], 36, 64) // any other ID counts as old
	return time.Unix(seconds, 0)
}

// dropPages deletes those of a record that is gone.
func (s *Records) dropPages(ctx context.Context, r Record) (err error) {
	for _, blob := range []*kv.Blob{r.Paged.Spec, r.Paged.Results} {
		if blob != nil {
			err = errors.Join(err, s.pages.Delete(ctx, r.ID, *blob))
		}
	}
	return err
}
