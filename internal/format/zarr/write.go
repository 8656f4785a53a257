package zarr

import (
	"cmp"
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

type draft struct {
	format.Draft
	// staging, if not empty, is the temporary folder of another draft, which this one shares.
	staging string
}

// Temporary returns the folder that a local draft has to itself, or shares.
func (d draft) Temporary() string {
	if d.staging != "" {
		return d.staging
	}
	return d.Draft.Temporary()
}

func (d draft) codec() codec {
	var text string
	if d.Zarr != nil {
		text = d.Zarr.Codec
	}
	c, _ := parseCodec(text) // Writable has checked it
	return c
}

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
	var asked format.ZarrPlace
	if a.Format = format.ZarrEnding; a.Zarr != nil {
		asked = *a.Zarr
	}
	if a.Zarr, err = findGroups(ctx, a.Path); err == nil && a.Zarr.Group == "" && a.Target() != a.Path {
		a.Zarr, err = findGroups(ctx, a.Target())
	}
	if err == nil {
		err = adopt(a.Zarr, asked)
	}
	if err == nil {
		err = settleKeys(ctx, a)
	}
	if err != nil {
		return err
	} else if a.Zarr.Group == "" && a.Zarr.Replaces == "" && !format.InZarr(a.Path) {
		return errors.New("the ending gives the format, and it has none that is known; a stored tensor is written @NAME")
	} else if a.Zarr.Group != "" && !a.Remote() {
		a.Zarr.Staging = format.NearestExisting(filepath.Dir(a.Target()))
	}
	return checkGroups(ctx, *a)
}

// adopt adds what is asked for to a place, whose version is that of a group which is there, or else 0.
func adopt(p *format.ZarrPlace, asked format.ZarrPlace) error {
	if p.Version != 0 && asked.Version != 0 && p.Version != asked.Version {
		return fmt.Errorf("its group is of Zarr version %d, and cannot hold an array of version %d", p.Version, asked.Version)
	}
	asked.Version, asked.Group, asked.Member = cmp.Or(p.Version, asked.Version, 3), p.Group, p.Member
	if *p = asked; p.Version != 2 && p.Version != 3 {
		return fmt.Errorf("Zarr has the versions 2 and 3, not %d", p.Version) //nolint:staticcheck // it is a name
	} else if p.Version == 2 && p.Sharded {
		return errors.New("version 2 of Zarr has no shards")
	}
	_, err := parseCodec(p.Codec)
	return err
}

// settleKeys refuses to replace anything but an array, and in S3 chooses keys that it does not use.
func settleKeys(ctx context.Context, a *format.Address) error {
	old, err := oldArray(ctx, *a)
	if a.Remote() {
		a.Zarr.Replaces, a.BareKeys = old.firstKey, a.Zarr.Version == 3 && formOf(old.firstKey) == prefixedKeys
	}
	return err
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
		converted = append(converted, draft{Draft: d})
	}
	return converted
}

func (writer) Check(ctx context.Context, drafts []format.Draft) (warnings []string, err error) {
	names := newNamer(asDrafts(drafts))
	for _, d := range asDrafts(drafts) {
		if err = d.checkDType(); err == nil && d.inGroup() {
			_, err = names.name(ctx, d)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", d.Path, err)
		}
	}
	err = names.loose(ctx, asDrafts(drafts))
	return names.warnings, err
}

// checkDType refuses a type that would keep zarr-python from opening a group.
func (d draft) checkDType() error {
	if d.DType != chunk.BFloat16 {
		return nil
	} else if d.inGroup() {
		return fault.Refusef(`Python cannot list a Zarr group that holds bfloat16; use astype("float32"), or write an array of its own`)
	} else if d.version() == 2 {
		return fault.Refusef(`version 2 of Zarr has no bfloat16; use astype("float32")`)
	}
	return nil
}

// metadata returns that of the draft, without attributes or dimensions. A draft without a dtype holds strings.
func (d draft) metadata() object {
	keys := d.keys(len(d.Shape))
	if d.version() == 2 { // xarray would take any fill_value for a missing element, and every chunk is written
		m := object{
			"zarr_format": 2, "shape": d.Shape, "chunks": d.Chunk, "dtype": format.TypeCode(d.DType), "fill_value": nil, "order": "C",
			"filters": nil, "dimension_separator": keys.separator, "compressor": d.codec().compressor(),
		}
		if d.DType == 0 {
			m["dtype"], m["filters"] = "|O", []object{{"id": variableText}}
		}
		return m
	}
	encoding := "default"
	if keys.prefix == "" {
		encoding = "v2"
	}
	outer, inner := d.cells()
	m := object{
		"zarr_format": 3, "node_type": "array", "shape": d.Shape, "attributes": object{},
		"chunk_grid":         object{"name": "regular", "configuration": object{"chunk_shape": outer}},
		"chunk_key_encoding": object{"name": encoding, "configuration": object{"separator": keys.separator}},
	}
	if d.DType == 0 {
		m["data_type"], m["fill_value"], m["codecs"] = "string", "", d.codec().after(object{"name": variableText, "configuration": object{}}, 1)
		return m
	}
	bytes := object{"name": "bytes", "configuration": object{"endian": "little"}}
	m["data_type"], m["fill_value"], m["codecs"] = d.DType, encodeFill(d.DType, make([]byte, d.DType.Size()), false), d.codec().after(bytes, d.DType.Size())
	if inner != nil {
		m["codecs"] = []object{{"name": "sharding_indexed", "configuration": object{
			"chunk_shape": inner, "codecs": m["codecs"], "index_codecs": []object{bytes, {"name": "crc32c"}}, "index_location": "end",
		}}}
	}
	return m
}

func (writer) Create(ctx context.Context, of format.Draft) (format.Sink, error) {
	d := draft{Draft: of}
	bucket, err := objects.At(d.folder())
	if err = errors.Join(err, d.checkDType()); err != nil {
		return nil, err
	}
	s := &sink{draft: d, bucket: bucket}
	s.outer, s.inner = d.cells()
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
	_, pending, err := draft{Draft: d}.pending(ctx)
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

// described returns an array's metadata with a description in it, by name.
func (d draft) described(document jsonObject, dtype chunk.DType, description format.Description) map[string]jsonObject {
	document, attributes := maps.Clone(document), jsonObject{}
	maps.Copy(attributes, description.Attributes)
	if fill := description.FillValue; dtype != 0 && len(fill) == int(dtype.Size()) {
		if document["fill_value"] = jsonOf(encodeFill(dtype, fill, false)); d.version() == 3 {
			attributes[fillAttribute] = jsonOf(encodeFill(dtype, fill, true))
		}
	}
	if d.version() == 2 {
		if d.inGroup() || description.Dimensions != nil && !slices.Contains(description.Dimensions, "") {
			attributes[dimensionsAttribute] = jsonOf(append([]string{}, description.Dimensions...))
		}
		return map[string]jsonObject{zArray: document, zAttrs: attributes}
	}
	if document["attributes"] = jsonOf(attributes); len(description.Dimensions) > 0 {
		nullable := make([]any, len(description.Dimensions))
		for axis, name := range description.Dimensions {
			if name != "" {
				nullable[axis] = name
			}
		}
		document["dimension_names"] = jsonOf(nullable)
	}
	return map[string]jsonObject{zarrJSON: document}
}

func putDocument(ctx context.Context, bucket objects.Bucket, name string, document any) error {
	data, err := format.EncodeJSON(document)
	if err != nil {
		return err
	}
	return bucket.Put(ctx, name, data)
}
