package ops

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/plan"
)

// scope is the state of a program being evaluated.
type scope struct {
	request   Request
	g         *expr.Graph
	variables map[string]value
	layouts   map[string]exec.Layout // of the inputs that the program names
	// rawUses counts, for each input, the times that it is named other than to describe it, decode it or take it packed.
	rawUses map[string]int
	// spelled keeps the numbers that array() was given, for arguments that have to be known when planning.
	spelled map[*expr.Node]value
	facts   map[*expr.Node]int64
	// decoded has the results of decode, each with the name of the input that it stands for.
	decoded map[*expr.Node]string
	// each is what a run for one of the request's keys has of its own, or nil.
	each *keyRun
	// warnings are for the plan.
	warnings []string
}

func newScope(request Request) *scope {
	s := &scope{
		request: request, g: expr.NewGraph(), variables: map[string]value{}, layouts: map[string]exec.Layout{},
		rawUses: map[string]int{}, spelled: map[*expr.Node]value{}, facts: map[*expr.Node]int64{}, decoded: map[*expr.Node]string{},
	}
	s.g.Limit = plan.MaxOperations(request.Budget)
	s.g.Dimensions = func(name string) []string {
		if layout, _, _ := s.input(name); layout != nil { // checkInput reports one that is missing
			return layout.Dimensions
		}
		return nil
	}
	return s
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

// modules are known with or without "np." or "scipy." before them. Without, a stored tensor of the same name hides one.
// A function of a module is defined under its full name, such as "fft.rfft".
var modules = map[string]module{"scipy": "", "ndimage": "ndimage.", "fft": "fft.", "linalg": "linalg."}

// IsConstant reports whether a name has a value that a stored tensor of that name does not hide.
func IsConstant(name string) bool {
	_, is := constants[name]
	return is
}

// eval evaluates an expression. Its value is pending if that needs a fact which the job has not computed yet.
func (s *scope) eval(e *lang.Expr) value {
	v := value{s: s, at: e.At}
	parts := make([]value, len(e.Items))
	for i, item := range e.Items {
		if callee := s.callee(v, e, i); callee != nil {
			parts[i] = v.of(method{callee, nil})
		} else {
			parts[i] = s.eval(item)
		}
	}
	return v.whenKnown(parts, func(parts []value) any { return s.apply(v, e, parts) })
}

// callee returns the function that part i of e names, if e calls it. A tensor cannot be called, so sum(sum) and
// fft.fft(fft) mean the function first and the stored tensor second.
func (s *scope) callee(v value, e *lang.Expr, i int) *function {
	if e.Kind != lang.Call || i != 0 {
		return nil
	}
	isFree := func(name *lang.Expr) bool {
		_, assigned := s.variables[name.Text]
		return name.Kind == lang.Name && !assigned && constants[name.Text] == nil
	}
	item := e.Items[0]
	if item.Kind == lang.Attribute && isFree(item.Items[0]) {
		if f := functions[item.Text]; f != nil && f.isMethod {
			return nil
		}
		return functions[item.Items[0].Text+"."+item.Text]
	}
	if !isFree(item) {
		return nil
	}
	if _, isModule := modules[item.Text]; isModule && functions[item.Text] == nil && functions[item.Text+"."+item.Text] != nil {
		v.fail("%s is a module; write %[1]s.%[1]s(...)", item.Text)
	}
	return findFunction(v, item.Text)
}

// apply evaluates an expression whose parts are known.
func (s *scope) apply(v value, e *lang.Expr, parts []value) any {
	switch e.Kind {
	case lang.Literal:
		return e.Value
	case lang.Name:
		return s.name(v, e.Text)
	case lang.Module:
		return importModule(v, e.Text)
	case lang.InPlace:
		return operateInPlace(v, e.Text, parts)
	case lang.Keyword:
		return parts[0].data
	case lang.Call:
		return s.call(v, e, parts)
	case lang.Tuple:
		return tuple(parts)
	case lang.List:
		return list(parts)
	case lang.Dict:
		return dict(parts)
	case lang.Slice:
		return slice(parts)
	case lang.Attribute:
		return attribute(v, parts[0], e.Text)
	case lang.Index:
		return index(parts[0], parts[1])
	}
	return operate(v, e.Text, parts)
}

// input returns the layout of a bound input or a stored tensor. If there is none, it returns the stored names.
func (s *scope) input(name string) (layout *exec.Layout, stored []string, err error) {
	if known, ok := s.layouts[name]; ok {
		return &known, nil, nil
	}
	if bound, ok := s.request.Inputs[name]; ok {
		layout = &bound
	} else if s.request.Lookup != nil {
		layout, stored, err = s.request.Lookup(name)
	}
	if layout != nil {
		s.layouts[name] = *layout
	}
	return layout, stored, err
}

// name resolves a name: an assignment, then a binding, a constant, a stored tensor, a module and a function.
func (s *scope) name(v value, name string) any {
	if assigned, ok := s.variables[name]; ok {
		return assigned.data
	}
	if s.each != nil {
		name = s.each.input(s, name)
	}
	_, bound := s.request.Inputs[name]
	if constant, ok := constants[name]; ok && !bound {
		return constant
	}
	layout, stored, err := s.input(name)
	if v.check(err); layout != nil {
		return s.read(name, layout)
	}
	if m, ok := modules[name]; ok {
		return m
	}
	if f := functions[name]; f != nil {
		return method{f, nil}
	}
	known := slices.Concat(stored, keys(s.variables), keys(s.request.Inputs), keys(constants))
	v.fail("unknown name %q: it is not assigned, bound with %s=FILE, or a stored tensor%s", name, name, lang.Suggest(name, known))
	return nil
}

// read returns the node of an input.
func (s *scope) read(name string, layout *exec.Layout) *expr.Node {
	s.rawUses[name]++
	return s.g.Named(name, expr.Input{Tensor: expr.Tensor{DType: layout.DType, Shape: layout.Shape}, Name: name}).WithDimensions(layout.Dimensions)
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
		if m, ok := modules[name]; ok && data == "" {
			return m
		}
		return method{findFunction(v, string(data)+name), nil}
	case record:
		if field, ok := data[name]; ok {
			return field
		}
	case namedTuple:
		if i := slices.Index(data.names, name); i >= 0 {
			return data.items[i].data
		}
	case *expr.Node:
		if property := properties[name]; property != nil {
			of.notRaw()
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
		if elsewhere[name] != "" {
			findFunction(v, name)
		}
		v.fail("a tensor has no attribute %q%s", name, lang.Suggest(name, known))
	}
	v.fail("%s has no attribute %q", of.describe(), name)
	return nil
}
