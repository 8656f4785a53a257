package ops

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/lang"
)

// scope is the state of a program being evaluated.
type scope struct {
	request   Request
	b         *exec.Builder
	variables map[string]value
	inputs    map[string]*exec.Node
	// spelled keeps the numbers that array() was given, for arguments that have to be known when planning.
	spelled map[*exec.Node]value
	draws   uint64 // random tensors so far
}

func newScope(request Request) *scope {
	return &scope{
		request: request, b: exec.NewBuilder(request.Budget, request.Facts),
		variables: map[string]value{}, inputs: map[string]*exec.Node{}, spelled: map[*exec.Node]value{},
	}
}

// module is the prefix of a group of functions.
type module string

var constants = func() map[string]any {
	known := map[string]any{
		"nan": math.NaN(), "inf": math.Inf(1), "pi": math.Pi, "newaxis": nil,
		"np": module(""), "numpy": module(""), "random": module("random."),
		"int": chunk.Int64, "float": chunk.Float64, "complex": chunk.Complex128,
	}
	for d := chunk.Bool; d <= chunk.Complex128; d++ {
		known[d.String()] = d
	}
	return known
}()

// prefixed are known only after "np.", which leaves their names to stored tensors.
var prefixed = map[string]any{
	"e": math.E, "lib": module(""), "stride_tricks": module(""),
	"bool_": chunk.Bool, "intp": chunk.Int64, "half": chunk.Float16, "single": chunk.Float32, "double": chunk.Float64,
}

// IsConstant reports whether a name has a value that a stored tensor of that name does not hide.
func IsConstant(name string) bool {
	_, is := constants[name]
	return is
}

func (s *scope) assign(target *lang.Expr, v value) {
	if target.Kind == lang.Name {
		s.variables[target.Text] = v
		return
	}
	items, ok := v.items()
	if !ok || len(items) != len(target.Items) {
		value{s: s, at: target.At}.fail("cannot unpack %s into %d names", v.describe(), len(target.Items))
	}
	for i, item := range items {
		s.assign(target.Items[i], item)
	}
}

func (s *scope) eval(e *lang.Expr) value {
	v := value{s: s, at: e.At}
	if e.Kind == lang.Call {
		return v.of(s.call(e))
	}
	parts := make([]value, len(e.Items))
	for i, item := range e.Items {
		parts[i] = s.eval(item)
	}
	switch e.Kind {
	case lang.Literal:
		return v.of(e.Value)
	case lang.Name:
		return v.of(s.name(v, e.Text))
	case lang.Tuple:
		return v.of(tuple(parts))
	case lang.List:
		return v.of(list(parts))
	case lang.Dict:
		return v.of(dict(parts))
	case lang.Slice:
		return v.of(slice(parts))
	case lang.Attribute:
		return v.of(attribute(v, parts[0], e.Text))
	case lang.Index:
		return v.of(index(parts[0], parts[1]))
	}
	return v.of(operate(v, e.Text, parts))
}

// name resolves a name: an assignment, then a binding, a constant, a stored tensor and a function.
func (s *scope) name(v value, name string) any {
	if assigned, ok := s.variables[name]; ok {
		return assigned.data
	}
	if x := s.inputs[name]; x != nil {
		return x
	}
	layout, bound := s.request.Inputs[name]
	if constant, ok := constants[name]; ok && !bound {
		return constant
	}
	var stored []string
	if !bound && s.request.Lookup != nil {
		found, others, err := s.request.Lookup(name)
		if v.check(err); found != nil {
			layout, bound = *found, true
		}
		stored = others
	}
	if bound {
		s.inputs[name] = s.b.Input(name, layout)
		return s.inputs[name]
	}
	if f := functions[name]; f != nil {
		return method{f, nil}
	}
	known := slices.Concat(stored, keys(s.variables), keys(s.request.Inputs), keys(constants))
	v.fail("unknown name %q: it is not assigned, bound with %s=FILE, or a stored tensor%s", name, name, lang.Suggest(name, known))
	return nil
}

func keys[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

// properties are the attributes of a tensor that describe it, and derived those that are functions of it.
var (
	properties = map[string]func(x value) any{
		"shape":    func(x value) any { return x.ofShape(x.tensor().Shape) },
		"size":     func(x value) any { return big.NewInt(x.tensor().Shape.Size()) },
		"ndim":     func(x value) any { return big.NewInt(int64(x.tensor().Rank())) },
		"dtype":    func(x value) any { return x.tensor().DType },
		"itemsize": func(x value) any { return big.NewInt(x.tensor().Size()) },
		"nbytes":   func(x value) any { return big.NewInt(x.tensor().Bytes()) },
	}
	derived = map[string]string{"T": "transpose", "real": "real", "imag": "imag"}
)

func attribute(v, of value, name string) any {
	switch data := of.data.(type) {
	case module:
		for _, known := range []map[string]any{constants, prefixed} {
			if constant, ok := known[name]; ok && data == "" {
				return constant
			}
		}
		return method{findFunction(v, string(data)+name), nil}
	case *exec.Node:
		if property := properties[name]; property != nil {
			return property(of)
		} else if derived[name] != "" {
			return v.use(derived[name], of)
		}
		if f := functions[name]; f != nil && f.isMethod {
			return method{f, &of}
		}
		known := keys(properties)
		for name, f := range functions {
			if f.isMethod {
				known = append(known, name)
			}
		}
		if functions[name] != nil {
			v.fail("%s is not a method of a tensor; write %s(x, ...)", name, name)
		}
		v.fail("a tensor has no attribute %q%s", name, lang.Suggest(name, known))
	}
	v.fail("%s has no attribute %q", of.describe(), name)
	return nil
}
