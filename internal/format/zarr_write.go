package format

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/format/objects"
)

// A local array is written in a folder near its destination, and the two names are then exchanged. S3 cannot rename, so
// there the chunks are written in place, under keys that an array already there does not use, and the metadata is
// written last. In both, the metadata waits under a name of its own until then, and is given its attributes and
// dimensions only when it is published.

type zarrWriter struct{}

type zarrDraft struct{ Draft }

func (d zarrDraft) inGroup() bool { return d.Zarr != nil && d.Zarr.Group != "" }

func (d zarrDraft) version() int {
	if d.Zarr != nil && d.Zarr.Version == 2 {
		return 2
	}
	return 3
}

// folder returns where the array is written. In a group it lies one level down, so that no reader takes it for a member.
func (d zarrDraft) folder() string {
	switch {
	case d.Remote():
		return d.Path
	case d.inGroup():
		return filepath.Join(d.Temporary(), "array")
	}
	return d.Temporary()
}

func (d zarrDraft) pendingName() string { return ".outcore-" + d.Job + ".json" }

func (d zarrDraft) keys(rank int) zarrKeys {
	switch {
	case d.version() == 2 && rank > 1 && formOf(d.Zarr.Replaces) == dottedKeys:
		return zarrKeys{"", "/"}
	case d.version() == 2 || d.BareKeys:
		return zarrKeys{"", "."}
	}
	return zarrKeys{"c", "/"}
}

func (zarrWriter) Writable(ctx context.Context, a *Address) (err error) {
	if key := strings.Trim(a.Key, "/"); a.Key != "" && (!fs.ValidPath(key) || key == ".") {
		return fmt.Errorf("%q is not the key of an array", a.Key)
	} else if key != "" {
		a.Path, a.Key = a.Path+"/"+key, ""
	}
	if a.Remote() {
		a.Path = "s3:/" + path.Clean(strings.TrimPrefix(a.Path, "s3:/"))
	}
	if !a.Chunked() {
		return errors.New("its name would be taken for a file of another format")
	}
	if a.Zarr, err = findZarrGroups(ctx, a.Path); err == nil && a.Zarr.Group == "" && a.Target() != a.Path {
		a.Zarr, err = findZarrGroups(ctx, a.Target())
	}
	if err != nil {
		return err
	}
	old, err := oldZarr(ctx, *a)
	if err != nil {
		return err
	} else if a.Remote() {
		a.Zarr.Replaces, a.BareKeys = old.firstKey, a.Zarr.Version == 3 && formOf(old.firstKey) == prefixedKeys
	} else if a.Zarr.Group != "" {
		a.Zarr.Staging = NearestExisting(filepath.Dir(a.Target()))
	}
	return checkZarrGroups(ctx, *a)
}

// checkZarrGroups checks that the groups around a destination can be made, and their consolidated metadata updated.
func checkZarrGroups(ctx context.Context, a Address) error {
	groups := a.Zarr.Groups()
	if len(groups) > 0 && !a.Remote() {
		if _, err := os.Stat(filepath.Dir(groups[0])); err != nil {
			return fmt.Errorf("its folder: %w", err)
		}
	}
	for _, group := range groups {
		c, err := readConsolidated(ctx, group, a.Zarr.Version)
		if c != nil && !a.Remote() {
			if err = unix.Access(group, unix.W_OK|unix.X_OK); err != nil {
				err = fmt.Errorf("the consolidated metadata of %s cannot be kept up to date: %w", group, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// oldZarr returns the array at a destination, which has no shape if there is none, and refuses anything else there.
func oldZarr(ctx context.Context, a Address) (old zarrOutline, err error) {
	bucket, err := objects.At(a.Path)
	if err != nil {
		return old, err
	}
	names, err := bucket.List(ctx, "")
	if err != nil || len(names) == 0 {
		return old, err
	}
	unfinished := a.Remote() && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, ".outcore-") })
	n, err := findZarrNode(ctx, bucket, "")
	if err == nil {
		old, err = n.outline(ctx, bucket)
	}
	if errors.Is(err, fs.ErrNotExist) && unfinished {
		return old, nil
	} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoArray) {
		return old, fault.Refusef("%w, so it is not replaced", errNoArray)
	}
	return old, err
}

func zarrDrafts(drafts []Draft) (converted []zarrDraft) {
	for _, d := range drafts {
		converted = append(converted, zarrDraft{d})
	}
	return converted
}

func (zarrWriter) Check(ctx context.Context, drafts []Draft) (warnings []string, err error) {
	names := newNamer(zarrDrafts(drafts))
	for _, d := range zarrDrafts(drafts) {
		if !d.inGroup() {
			continue
		}
		var more []string
		old, err := oldZarr(ctx, d.Address)
		if err == nil {
			err = d.checkDType()
		}
		if err == nil {
			_, more, err = names.name(ctx, d, d.Shape, old)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", d.Path, err)
		}
		warnings = append(warnings, more...)
	}
	return warnings, nil
}

// checkDType refuses a type that would keep zarr-python from opening a group.
func (d zarrDraft) checkDType() error {
	if d.DType != chunk.BFloat16 || !d.inGroup() {
		return nil
	}
	return fault.Refusef(`Python cannot list a Zarr group that holds bfloat16; use astype("float32"), or write an array of its own`)
}

// metadata returns that of the draft, without attributes or dimensions.
func (d zarrDraft) metadata() map[string]any {
	type object = map[string]any
	keys := d.keys(len(d.Shape))
	if d.version() == 2 { // xarray would take any fill_value for a missing element, and every chunk is written
		return object{
			"zarr_format": 2, "shape": d.Shape, "chunks": d.Chunk, "dtype": typeCode(d.DType), "fill_value": nil, "order": "C",
			"filters": nil, "dimension_separator": keys.separator, "compressor": object{"id": "zstd", "level": 1},
		}
	}
	encoding := "default"
	if keys.prefix == "" {
		encoding = "v2"
	}
	return object{
		"zarr_format": 3, "node_type": "array", "shape": d.Shape, "data_type": d.DType, "attributes": object{},
		"fill_value":         encodeFill(d.DType, make([]byte, d.DType.Size()), false),
		"chunk_grid":         object{"name": "regular", "configuration": object{"chunk_shape": d.Chunk}},
		"chunk_key_encoding": object{"name": encoding, "configuration": object{"separator": keys.separator}},
		"codecs": []object{
			{"name": "bytes", "configuration": object{"endian": "little"}}, {"name": "zstd", "configuration": object{"level": 1, "checksum": true}},
		},
	}
}

func (zarrWriter) Create(ctx context.Context, draft Draft) (Sink, error) {
	d := zarrDraft{draft}
	bucket, err := objects.At(d.folder())
	if err = errors.Join(err, d.checkDType()); err != nil {
		return nil, err
	}
	s := &zarrSink{zarrDraft: d, bucket: bucket}
	metadata, form := d.metadata(), formOf(d.keys(len(d.Shape)).first(len(d.Shape)))
	notes := pendingNotes{Description: d.Description, Staged: d.Zarr != nil && form == formOf(d.Zarr.Replaces)}
	if metadata[notesField] = notes; notes.Staged {
		s.prefix = d.stagingPrefix() + "/"
	} else if err := d.checkKeysAreFree(ctx, form); err != nil {
		return nil, err
	}
	return s, putDocument(ctx, bucket, d.pendingName(), metadata)
}

func (zarrWriter) Started(ctx context.Context, d Draft) bool {
	_, pending, err := zarrDraft{d}.pending(ctx)
	return err == nil && pending != nil
}

// pendingZarr is the metadata that waits to be published.
type pendingZarr struct {
	*zarrArray
	document jsonObject
	pendingNotes
}

// pendingNotes are what publishing needs to know besides. They wait in the metadata, as an extension.
type pendingNotes struct {
	MustUnderstand bool        `json:"must_understand"`
	Description    Description `json:"description"`
	// Staged says that the array in S3 has no keys that the old one does not use, as happens in version 2 with one axis.
	// Its chunks are then written under stagingPrefix, and copied when it is published.
	Staged bool `json:"staged"`
}

const notesField = "outcore"

func (p *pendingZarr) form() keyForm { return formOf(p.keys.first(len(p.shape))) }

// pending returns nil if nothing waits.
func (d zarrDraft) pending(ctx context.Context) (objects.Bucket, *pendingZarr, error) {
	bucket, err := objects.At(d.folder())
	if err != nil {
		return nil, nil, err
	}
	n, p := zarrNode{document: d.documentName()}, &pendingZarr{}
	if n.metadata, err = getMetadata(ctx, bucket, d.pendingName()); err != nil {
		return bucket, nil, host.IgnoreMissing(err)
	}
	p.zarrArray, err = n.array()
	err = errors.Join(err, DecodeJSON(n.metadata, &p.document))
	if notes := p.document[notesField]; notes != nil {
		err = errors.Join(err, json.Unmarshal(notes, &p.pendingNotes))
		delete(p.document, notesField)
	}
	return bucket, p, err
}

func (d zarrDraft) documentName() string {
	if d.version() == 2 {
		return zArray
	}
	return zarrJSON
}

// placing lists the attributes that tie an array to others in its group. They hold as long as its dimensions do.
var placing = []string{"coordinates", "grid_mapping"}

// documents returns the draft's metadata as it is published, by name.
func (d zarrDraft) documents(ctx context.Context, p *pendingZarr, names *namer) (map[string]jsonObject, error) {
	old, err := oldZarr(ctx, d.Address)
	if err != nil {
		return nil, err
	}
	d.Description = p.Description
	dimensions, _, err := names.name(ctx, d, p.shape, old)
	if err != nil {
		return nil, err
	}
	document, attributes := maps.Clone(p.document), jsonObject{}
	for _, name := range placing {
		if value := old.attributes[name]; value != nil && slices.Equal(dimensions, old.dimensions) {
			attributes[name] = value
		}
	}
	maps.Copy(attributes, p.Description.Attributes)
	if fill := p.Description.FillValue; len(fill) == int(p.dtype.Size()) {
		if document["fill_value"] = jsonOf(encodeFill(p.dtype, fill, false)); d.version() == 3 {
			attributes[fillAttribute] = jsonOf(encodeFill(p.dtype, fill, true))
		}
	}
	if d.version() == 2 {
		attributes[dimensionsAttribute] = jsonOf(dimensions)
		return map[string]jsonObject{zArray: document, zAttrs: attributes}, nil
	}
	if document["attributes"] = jsonOf(attributes); len(dimensions) > 0 {
		nullable := make([]any, len(dimensions))
		for axis, name := range dimensions {
			if name != "" {
				nullable[axis] = name
			}
		}
		document["dimension_names"] = jsonOf(nullable)
	}
	return map[string]jsonObject{zarrJSON: document}, nil
}

func putDocument(ctx context.Context, bucket objects.Bucket, name string, document any) error {
	data, err := EncodeJSON(document)
	if err != nil {
		return err
	}
	return bucket.Put(ctx, name, data)
}
