package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"outcore/chunk"
)

// Version is the version of the JSON form. It is raised when a document of the old one would be misread; a new opcode
// or a new optional attribute does not raise it.
const Version = 1

// MaxBytes is the longest JSON form that is planned. That is about 25,000 nodes.
const MaxBytes = 4 << 20

// Output is a result of a graph. The one with no name is its last value.
type Output struct {
	Name string
	Node *Node
}

type document struct {
	Version int          `json:"version"`
	Nodes   []nodeJSON   `json:"nodes"`
	Outputs []outputJSON `json:"outputs"`
}

type nodeJSON struct {
	Op         string          `json:"op"`
	Attributes json.RawMessage `json:"attributes,omitempty"`
	Inputs     []int           `json:"inputs,omitempty"` // places in the list of nodes
	DType      chunk.DType     `json:"dtype"`
	Shape      chunk.Shape     `json:"shape"`
	Label      string          `json:"label,omitempty"`
}

type outputJSON struct {
	Name string `json:"name,omitempty"`
	Node int    `json:"node"`
	// Dimensions names the result's axes. Without it they are named after those of the inputs, as far as nodes tell.
	Dimensions []string `json:"dimensions,omitempty"`
}

// Marshal returns the JSON form of some outputs and all that they are computed from.
func Marshal(outputs []Output) ([]byte, error) {
	roots := make([]*Node, len(outputs))
	for i, o := range outputs {
		roots[i] = o.Node
	}
	doc, places := document{Version: Version}, map[*Node]int{}
	for i, n := range Reachable(roots, nil) {
		attributes, err := json.Marshal(n.Op)
		if err != nil {
			return nil, err
		}
		entry := nodeJSON{Op: n.Opcode(), Attributes: attributes, DType: n.DType, Shape: n.Shape, Label: n.Label}
		for _, x := range n.Inputs {
			entry.Inputs = append(entry.Inputs, places[x])
		}
		doc.Nodes, places[n] = append(doc.Nodes, entry), i
	}
	for _, o := range outputs {
		doc.Outputs = append(doc.Outputs, outputJSON{o.Name, places[o.Node.Bare()], o.Node.Dimensions()})
	}
	return json.Marshal(doc)
}

// Unmarshal adds the nodes of a JSON form to the graph, checks each, and returns the outputs.
func (g *Graph) Unmarshal(text []byte) (outputs []Output, err error) {
	var versioned struct{ Version int }
	if err := json.Unmarshal(text, &versioned); err != nil {
		return nil, fmt.Errorf("the graph is not valid JSON: %w", err)
	} else if versioned.Version != Version {
		return nil, fmt.Errorf("the graph is of version %d, and this outcore reads version %d", versioned.Version, Version)
	}
	var doc document
	if err := decodeStrictly(text, &doc); err != nil {
		return nil, fmt.Errorf("reading the graph: %w", err)
	}
	var nodes []*Node
	for i, entry := range doc.Nodes {
		n, err := g.addEntry(entry, nodes)
		if err != nil {
			return nil, fmt.Errorf("node %d of the graph: %w", i, err)
		}
		if input, ok := n.Op.(Input); ok && g.Dimensions != nil {
			n = n.WithDimensions(g.Dimensions(input.Name))
		}
		nodes = append(nodes, n)
	}
	for _, o := range doc.Outputs {
		if o.Node < 0 || o.Node >= len(nodes) {
			return nil, fmt.Errorf("the output %q is node %d, and the graph has %d nodes", o.Name, o.Node, len(nodes))
		}
		n := nodes[o.Node]
		if o.Dimensions != nil && len(o.Dimensions) != n.Rank() {
			return nil, fmt.Errorf("the output %q has %d axes, and %d dimensions are named", o.Name, n.Rank(), len(o.Dimensions))
		}
		outputs = append(outputs, Output{o.Name, n.Renamed(o.Dimensions)})
	}
	if len(outputs) == 0 {
		return nil, errors.New("the graph has no outputs")
	}
	return outputs, nil
}

func (g *Graph) addEntry(entry nodeJSON, earlier []*Node) (*Node, error) {
	if opcodes[entry.Op] == nil {
		return nil, fmt.Errorf("there is no operation %.40q", entry.Op)
	}
	op := reflect.New(opcodes[entry.Op])
	if entry.Attributes != nil {
		if err := decodeStrictly(entry.Attributes, op.Interface()); err != nil {
			return nil, fmt.Errorf("the attributes of %s: %w", entry.Op, err)
		}
	}
	var inputs []*Node
	for _, place := range entry.Inputs {
		if place < 0 || place >= len(earlier) {
			return nil, fmt.Errorf("its input %d is not an earlier node", place)
		}
		inputs = append(inputs, earlier[place])
	}
	n, err := g.add(entry.Label, op.Elem().Interface().(Op), inputs)
	if err == nil && (n.DType != entry.DType || !slices.Equal(n.Shape, entry.Shape)) {
		err = fmt.Errorf("%s gives %v %v here, not %v %v", entry.Op, n.DType, n.Shape, entry.DType, entry.Shape)
	}
	return n, err
}

func decodeStrictly(text []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}

// Float is a float64 that JSON holds as a string, so that it may be NaN or an infinity.
type Float float64

// MarshalText writes the shortest text that reads back as the same number.
func (f Float) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(f), 'g', -1, 64), nil
}

// UnmarshalText reads a number.
func (f *Float) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	*f = Float(x)
	return err
}
