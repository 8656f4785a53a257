package zarr

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"outcore/internal/base/fault"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// keyForm is a class of chunk keys, by their first part. Two arrays of different forms can lie in one place.
type keyForm int

const (
	noKeys       keyForm = iota
	prefixedKeys         // c/0/1, c.0.1, c
	dottedKeys           // 0.1
	plainKeys            // 0/1, 0
)

var keyForms = map[keyForm]*regexp.Regexp{
	prefixedKeys: regexp.MustCompile(`^c(\.\d+)*(/|$)`),
	dottedKeys:   regexp.MustCompile(`^\d+(\.\d+)+$`),
	plainKeys:    regexp.MustCompile(`^\d+(/|$)`),
}

func formOf(key string) keyForm {
	for form, pattern := range keyForms {
		if pattern.MatchString(key) {
			return form
		}
	}
	return noKeys
}

func (d draft) stagingPrefix() string { return ".outcore-" + d.Job + ".chunks" }

// finalName is that of the documents that are being published. Once they are there, the only way is forward.
func (d draft) finalName() string { return ".outcore-" + d.Job + ".final" }

// checkKeysAreFree refuses to write over the chunks of an array that has come there since the job was submitted.
func (d draft) checkKeysAreFree(ctx context.Context, form keyForm) error {
	if !d.Remote() {
		return nil
	}
	live, err := oldArray(ctx, d.Address)
	if err == nil && formOf(live.firstKey) == form {
		return fault.Refusef("%s has been replaced since the job began; run it again", d.Path)
	}
	return err
}

func (d draft) final(ctx context.Context, bucket objects.Bucket) (documents map[string]jsonObject, err error) {
	final, err := getObject(ctx, bucket, d.finalName())
	if final != nil {
		err = json.Unmarshal(jsonOf(final), &documents)
	}
	return documents, err
}

func (d draft) publishRemote(ctx context.Context, description format.Description) error {
	bucket, pending, err := d.pending(ctx)
	if err != nil {
		return err
	} else if pending == nil {
		return d.removeStaged(ctx, bucket)
	}
	documents, err := d.final(ctx, bucket)
	if err == nil && documents == nil {
		documents, err = d.beginRemote(ctx, bucket, pending, description)
	}
	if err != nil {
		return err
	}
	return d.finishRemote(ctx, bucket, pending, documents)
}

// beginRemote does all that can be undone.
func (d draft) beginRemote(ctx context.Context, bucket objects.Bucket, pending *pendingArray, description format.Description) (map[string]jsonObject, error) {
	documents, err := d.described(pending.document, pending.dtype, description), d.makeGroups(ctx)
	if err == nil && pending.Staged {
		err = d.withdraw(ctx)
	}
	if err != nil {
		return nil, err
	}
	return documents, putDocument(ctx, bucket, d.finalName(), documents)
}

// finishRemote switches readers to the new array. The old chunks stay until no metadata refers to them.
func (d draft) finishRemote(ctx context.Context, bucket objects.Bucket, pending *pendingArray, documents map[string]jsonObject) error {
	unused := []string{zArray, zAttrs}
	if d.version() == 2 {
		unused = []string{zarrJSON}
		if err := d.makeWay(ctx, bucket, pending, documents[zAttrs]); err != nil {
			return err
		}
	}
	if err := putDocument(ctx, bucket, d.documentName(), documents[d.documentName()]); err != nil {
		return err
	}
	if err := bucket.RemoveEach(ctx, unused...); err != nil {
		return err
	}
	if err := d.announce(ctx, true); err != nil {
		return err
	} else if err := removeChunks(ctx, bucket, func(form keyForm) bool { return form != pending.form() }); err != nil {
		return err
	} else if err := bucket.Remove(ctx, d.pendingName()); err != nil {
		return err
	}
	return d.removeStaged(ctx, bucket)
}

// makeWay writes what an array of version 2 has besides .zarray. While that would be misread, there is no .zarray.
func (d draft) makeWay(ctx context.Context, bucket objects.Bucket, pending *pendingArray, attributes jsonObject) error {
	old, err := getObject(ctx, bucket, zAttrs)
	if err != nil || !pending.Staged && format.EqualJSON(jsonOf(old), jsonOf(attributes)) {
		return err
	} else if err := bucket.Remove(ctx, zArray); err != nil {
		return err
	}
	if pending.Staged {
		if err := errors.Join(bucket.Remove(ctx, zarrJSON), d.copyChunks(ctx, bucket, pending)); err != nil {
			return err
		}
	}
	return putDocument(ctx, bucket, zAttrs, attributes)
}

func (d draft) copyChunks(ctx context.Context, bucket objects.Bucket, pending *pendingArray) error {
	const largestChunk = 2 << 30
	names, err := bucket.List(ctx, d.stagingPrefix())
	if err == nil {
		err = removeChunks(ctx, bucket, func(form keyForm) bool { return form == pending.form() })
	}
	for i := 0; i < len(names) && err == nil; i++ {
		var data []byte
		if data, err = objects.Get(ctx, bucket, d.stagingPrefix()+"/"+names[i], largestChunk); err == nil {
			err = bucket.Put(ctx, names[i], data)
		}
	}
	return err
}

func removeChunks(ctx context.Context, bucket objects.Bucket, unused func(keyForm) bool) error {
	names, err := bucket.List(ctx, "")
	names = slices.DeleteFunc(names, func(name string) bool { return formOf(name) == noKeys || !unused(formOf(name)) })
	if err == nil {
		err = bucket.RemoveEach(ctx, names...)
	}
	if err != nil {
		return fmt.Errorf("removing unused chunks: %w", err)
	}
	return nil
}

func (d draft) removeStaged(ctx context.Context, bucket objects.Bucket) error {
	return bucket.RemoveEach(ctx, d.stagingPrefix(), d.finalName())
}

// discardRemote removes the draft's chunks, unless their keys are by now those of the array there or of another job.
func (d draft) discardRemote(ctx context.Context) error {
	bucket, pending, err := d.pending(ctx)
	if err != nil {
		return err
	} else if pending == nil {
		return d.removeStaged(ctx, bucket)
	}
	if documents, err := d.final(ctx, bucket); err != nil {
		return err
	} else if documents != nil {
		return d.finishRemote(ctx, bucket, pending, documents)
	}
	live, err := oldArray(ctx, d.Address)
	if err != nil && !errors.Is(err, errNoArray) {
		return err
	}
	inUse := err != nil || formOf(live.firstKey) == pending.form() // the members of a group may have such names
	names, err := bucket.List(ctx, "")
	inUse = inUse || slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, ".outcore-") && !strings.HasPrefix(name, ".outcore-"+d.Job+".")
	})
	if err == nil && pending.Staged {
		err = d.announce(ctx, false)
	} else if err == nil && !inUse {
		err = removeChunks(ctx, bucket, func(form keyForm) bool { return form == pending.form() })
	}
	if err = errors.Join(err, d.removeStaged(ctx, bucket)); err != nil {
		return err
	}
	return bucket.Remove(ctx, d.pendingName())
}
