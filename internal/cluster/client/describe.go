package client

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/display/pretty"
	"outcore/internal/format"
)

// Labels are the names of a tensor's dimensions and its attributes, for people and for JSON. There a number that JSON
// lacks is the string "NaN", "Infinity" or "-Infinity".
type Labels struct {
	Dimensions []string          `json:"dimensions,omitempty"`
	Attributes format.Attributes `json:"attributes,omitempty"`
	FillValue  json.RawMessage   `json:"fill_value,omitempty"`
}

func newLabels(d format.Description, dtype chunk.DType) Labels {
	labels := Labels{Dimensions: d.Dimensions, Attributes: format.Plain(d.Attributes)}
	if dtype != 0 && int64(len(d.FillValue)) == dtype.Size() {
		labels.FillValue = format.ElementJSON(dtype, d.FillValue)
	}
	return labels
}

// Coordinate describes a variable that goes with a tensor.
type Coordinate struct {
	Name  string      `json:"name"`
	DType chunk.DType `json:"dtype,omitempty" doc:"Strings have none."`
	Shape chunk.Shape `json:"shape"`
	Labels
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
	// Values has them all, if there is one axis and it is short.
	Values []string `json:"values,omitempty" doc:"All of them as text, if it has one axis of at most 4,096."`
}

const listedValues = 4096

func newCoordinate(v format.Variable) Coordinate {
	c := Coordinate{Name: v.Name, DType: v.DType, Shape: v.Shape, Labels: newLabels(v.Description, v.DType)}
	texts := func(from, to int64) []string {
		if v.DType == 0 {
			return v.Strings[from:to]
		}
		return pretty.Scalars(v.DType, v.Elements[from*v.DType.Size():to*v.DType.Size()])
	}
	if count := v.Shape.Size(); count > 0 {
		if c.First, c.Last = texts(0, 1)[0], texts(count-1, count)[0]; len(v.Shape) == 1 && count <= listedValues {
			c.Values = texts(0, count)
		}
	}
	return c
}

func (t *Tensor) setLabels(labels format.Labels) {
	t.Labels = newLabels(labels.Description, t.DType)
	for _, v := range labels.Variables {
		t.Coordinates = append(t.Coordinates, newCoordinate(v))
	}
}

// fileInfo describes one tensor in a file.
func (s *Session) fileInfo(ctx context.Context, source string) (Tensor, error) {
	input, err := s.Source(ctx, source)
	if err != nil {
		return Tensor{}, err
	}
	l, carrier := input.Layout, format.Carrier{Room: labelRoom(s.budget.Memory)}
	t := Tensor{Name: source, DType: l.DType, Shape: l.Shape, Bytes: l.Shape.Size() * l.DType.Size(), Chunk: l.Cell}
	if s.seesAround(*input.File) {
		carrier.Beside(ctx, *input.File, input.Description)
	}
	for _, warning := range carrier.Warnings {
		s.Notice("warning: " + warning)
	}
	t.setLabels(format.Labels{Description: input.Description, Variables: carrier.Variables})
	return t, nil
}

// Dataset describes every key of a file, a group or a pattern.
type Dataset struct {
	Name       string            `json:"name"`
	Keys       []DatasetKey      `json:"keys"`
	Attributes format.Attributes `json:"attributes,omitempty"`
	// Groups has the attributes of the groups in it, by their paths.
	Groups map[string]format.Attributes `json:"groups,omitempty"`
}

// DatasetKey describes one of them.
type DatasetKey struct {
	format.Entry
	Source string      `json:"source,omitempty" doc:"What opens it, as FILE:* would."`
	Role   format.Role `json:"role" enum:"data,coordinate,other"`
	Chunk  chunk.Shape `json:"chunk,omitempty"`
	Labels
	Text []string `json:"text,omitempty" doc:"The strings of a key that holds those, in C order."`
}

// Dataset describes a source that holds tensors by key, or a group in it.
func (s *Session) Dataset(ctx context.Context, source string) (Dataset, error) {
	described, err := s.dataset(ctx, source)
	return described, fault.Refuse(err)
}

func (s *Session) dataset(ctx context.Context, source string) (Dataset, error) {
	address, err := format.Parse(source)
	if err = errors.Join(s.checkPlace(source), err); err != nil {
		return Dataset{}, err
	}
	var sources format.Sources
	defer sources.Close()
	dataset, err := sources.Dataset(ctx, address)
	if err != nil {
		return Dataset{}, err
	}
	prefix, every := address.EveryKey()
	if !every && strings.Trim(address.Key, "/") != "" {
		prefix = strings.Trim(address.Key, "/") + "/"
	} else if !every {
		prefix = ""
	}
	described := Dataset{Name: source, Keys: []DatasetKey{}, Groups: map[string]format.Attributes{}}
	for name, attributes := range (&keyedSource{prefix: prefix, dataset: dataset}).group("").Attributes {
		described.Groups[name] = format.Plain(attributes)
	}
	described.Attributes = described.Groups[""]
	delete(described.Groups, "")
	for _, k := range dataset.Keys() {
		if address.Key, address.InDataset = k.Name, true; strings.HasPrefix(k.Name, prefix) {
			described.Keys = append(described.Keys, describeKey(ctx, &sources, dataset, k, address))
		}
	}
	return described, nil
}

func describeKey(ctx context.Context, sources *format.Sources, dataset *format.Dataset, k *format.Key, a format.Address) DatasetKey {
	key, err := DatasetKey{Entry: format.Entry{Key: k.Name}, Role: k.Role}, k.Err
	if err == nil {
		err = dataset.Check(ctx, k)
	}
	if k.IsText() && err == nil {
		var v format.Variable
		v, err = dataset.Text(ctx, k)
		key.Shape, key.Text, key.Labels = v.Shape, v.Strings, newLabels(v.Description, 0)
	} else if err == nil {
		input, failed := openInput(ctx, sources, "", a)
		l := input.Layout
		key.DType, key.Shape, key.Chunk, key.Source, err = l.DType, l.Shape, l.Cell, dataset.Source(k), failed
		key.Labels = newLabels(input.Description, l.DType)
	}
	if err != nil {
		key.Error = strings.TrimPrefix(err.Error(), "reading "+a.String()+": ")
	}
	return key
}

// Describe returns a Tensor, or a Dataset for a source that holds several, or is FILE:*.
func (s *Session) Describe(ctx context.Context, source string) (any, error) {
	address, _ := format.Parse(source) // Info reports an error
	_, every := address.EveryKey()
	if strings.HasPrefix(source, "@") {
		return s.Info(ctx, source)
	} else if every {
		return s.Dataset(ctx, source)
	}
	t, err := s.Info(ctx, source)
	if _, several := errors.AsType[*format.Choice](err); several {
		return s.Dataset(ctx, source)
	}
	return t, err
}
