package zarr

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
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// A local array is written in a folder near its destination, and the two names are then exchanged. S3 cannot rename, so
// there the chunks are written in place, under keys that an array already there does not use, and the metadata is
// written last. In both, the metadata waits under a name of its own until then, and is given its attributes and
// dimensions only when it is published.

type writer struct{}

type draft struct{ format.Draft }

func (d draft) inGroup() bool { return d.Zarr != nil && d.Zarr.Group != "" }

func (d draft) version() int {
	if d.Zarr != nil && d.Zarr.Version == 2 {
		return 2
	}
	return 3
}

// folder returns where the array is written. In a group it lies one level down, so that no reader takes it for a member.
func (d draft) folder() string {
	switch {
	case d.Remote():
		return d.Path
	case d.inGroup():
		return filepath.Join(d.Temporary(), "array")
	}
	return d.Temporary()
}

func (d draft) pendingName() string { return ".outcore-" + d.Job + ".json" }

func (d draft) keys(rank int) chunkKeys {
	switch {
	case d.version() == 2 && rank > 1 && formOf(d.Zarr.Replaces) == dottedKeys:
		return chunkKeys{"", "/"}
	case d.version() == 2 || d.BareKeys:
		return chunkKeys{"", "."}
	}
	return chunkKeys{"c", "/"}
}

func (writer) Writable(ctx context.Context, a *format.Address) (err error) {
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
	if a.Zarr, err = findGroups(ctx, a.Path); err == nil && a.Zarr.Group == "" && a.Target() != a.Path {
		a.Zarr, err = findGroups(ctx, a.Target())
	}
	if err != nil {
		return err
	}
	old, err := oldArray(ctx, *a)
	if err != nil {
		return err
	} else if a.Remote() {
		a.Zarr.Replaces, a.BareKeys = old.firstKey, a.Zarr.Version == 3 && formOf(old.firstKey) == prefixedKeys
	} else if a.Zarr.Group != "" {
		a.Zarr.Staging = format.NearestExisting(filepath.Dir(a.Target()))
	}
	return checkGroups(ctx, *a)
}

// checkGroups checks that the groups around a destination can be made, and their consolidated metadata updated.
func checkGroups(ctx context.Context, a format.Address) error {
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

// oldArray returns the array at a destination, which has no shape if there is none, and refuses anything else there.
func oldArray(ctx context.Context, a format.Address) (old outline, err error) {
	bucket, err := objects.At(a.Path)
	if err != nil {
		return old, err
	}
	names, err := bucket.List(ctx, "")
	if err != nil || len(names) == 0 {
		return old, err
	}
	unfinished := a.Remote() && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, ".outcore-") })
	n, err := findNode(ctx, bucket, "")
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

func asDrafts(drafts []format.Draft) (converted []draft) {
	for _, d := range drafts {
		converted = append(converted, draft{d})
	}
	return converted
}

func (writer) Check(ctx context.Context, drafts []format.Draft) (warnings []string, err error) {
	names := newNamer(asDrafts(drafts))
	for _, d := range asDrafts(drafts) {
		if !d.inGroup() {
			continue
		}
		var more []string
		old, err := oldArray(ctx, d.Address)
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
func (d draft) checkDType() error {
	if d.DType != chunk.BFloat16 || !d.inGroup() {
		return nil
	}
	return fault.Refusef(`Python cannot list a Zarr group that holds bfloat16; use astype("float32"), or write an array of its own`)
}

// metadata returns that of the draft, without attributes or dimensions.
func (d draft) metadata() map[string]any {
	type object = map[string]any
	keys := d.keys(len(d.Shape))
	if d.version() == 2 { // xarray would take any fill_value for a missing element, and every chunk is written
		return object{
			"zarr_format": 2, "shape": d.Shape, "chunks": d.Chunk, "dtype": format.TypeCode(d.DType), "fill_value": nil, "order": "C",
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

func (writer) Create(ctx context.Context, of format.Draft) (format.Sink, error) {
	d := draft{of}
	bucket, err := objects.At(d.folder())
	if err = errors.Join(err, d.checkDType()); err != nil {
		return nil, err
	}
	s := &sink{draft: d, bucket: bucket}
	metadata, form := d.metadata(), formOf(d.keys(len(d.Shape)).first(len(d.Shape)))
	notes := pendingNotes{Description: d.Description, Staged: d.Zarr != nil && form == formOf(d.Zarr.Replaces)}
	if metadata[notesField] = notes; notes.Staged {
		s.prefix = d.stagingPrefix() + "/"
	} else if err := d.checkKeysAreFree(ctx, form); err != nil {
		return nil, err
	}
	return s, putDocument(ctx, bucket, d.pendingName(), metadata)
}

func (writer) Started(ctx context.Context, d format.Draft) bool {
	_, pending, err := draft{d}.pending(ctx)
	return err == nil && pending != nil
}

// pendingArray is the metadata that waits to be published.
type pendingArray struct {
	*array
	document jsonObject
	pendingNotes
}

// pendingNotes are what publishing needs to know besides. They wait in the metadata, as an extension.
type pendingNotes struct {
	MustUnderstand bool               `json:"must_understand"`
	Description    format.Description `json:"description"`
	// Staged says that the array in S3 has no keys that the old one does not use, as happens in version 2 with one axis.
	// Its chunks are then written under stagingPrefix, and copied when it is published.
	Staged bool `json:"staged"`
}

const notesField = "outcore"

func (p *pendingArray) form() keyForm { return formOf(p.keys.first(len(p.shape))) }

// pending returns nil if nothing waits.
func (d draft) pending(ctx context.Context) (objects.Bucket, *pendingArray, error) {
	bucket, err := objects.At(d.folder())
	if err != nil {
		return nil, nil, err
	}
	n, p := node{document: d.documentName()}, &pendingArray{}
	if n.metadata, err = getMetadata(ctx, bucket, d.pendingName()); err != nil {
		return bucket, nil, host.IgnoreMissing(err)
	}
	p.array, err = n.array()
	err = errors.Join(err, format.DecodeJSON(n.metadata, &p.document))
	if notes := p.document[notesField]; notes != nil {
		err = errors.Join(err, json.Unmarshal(notes, &p.pendingNotes))
		delete(p.document, notesField)
	}
	return bucket, p, err
}

func (d draft) documentName() string {
	if d.version() == 2 {
		return zArray
	}
	return zarrJSON
}

// placing lists the attributes that tie an array to others in its group. They hold as long as its dimensions do.
var placing = []string{"coordinates", "grid_mapping"}

// documents returns the draft's metadata as it is published, by name.
func (d draft) documents(ctx context.Context, p *pendingArray, names *namer) (map[string]jsonObject, error) {
	old, err := oldArray(ctx, d.Address)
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
	data, err := format.EncodeJSON(document)
	if err != nil {
		return err
	}
	return bucket.Put(ctx, name, data)
}
