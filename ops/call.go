package ops

import (
	"math/big"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// function is an operation that a program can call.
type function struct {
	name       string
	parameters []parameter
	positional int // how many parameters can be given without their names
	isMethod   bool
	variadic   bool // its arguments without names are one tuple, the parameter "arrays"
	do         func(c *call) any
}

type parameter struct {
	names          []string
	optional, rest bool
}

// method is a function and, if it was reached through a tensor, that tensor.
type method struct {
	*function
	receiver *value
}

var functions = map[string]*function{}

// define adds a function under each of some names. Its signature lists the parameters: "a|b" is one with two names,
// "a?" is optional, and those after "*" have to be named. A leading "." makes the function a method too, and in a
// call as a method "a..." takes all remaining arguments as a tuple.
func define(names, signature string, do func(c *call) any) {
	signature, isMethod := strings.CutPrefix(signature, ".")
	f := function{isMethod: isMethod, positional: -1, do: do}
	for _, field := range strings.Fields(signature) {
		if field == "*" {
			f.positional = len(f.parameters)
			continue
		}
		field, optional := strings.CutSuffix(field, "?")
		field, rest := strings.CutSuffix(field, "...")
		f.parameters = append(f.parameters, parameter{strings.Split(field, "|"), optional, rest})
	}
	if f.positional < 0 {
		f.positional = len(f.parameters)
	}
	for _, name := range strings.Fields(names) {
		named := f
		named.name, functions[name] = name, &named
	}
}

// defineVariadic is define for a function that takes any number of arguments before those of its signature. They are its
// argument "arrays".
func defineVariadic(name, signature string, do func(c *call) any) {
	define(name, "arrays "+signature, do)
	functions[name].variadic = true
}

func findFunction(v value, name string) *function {
	if instead := elsewhere[name]; instead != "" {
		v.fail("a program does not call %s; %s", name, instead)
	} else if functions[name] == nil {
		v.fail("unknown function %q%s", name, lang.Suggest(name, keys(functions)))
	}
	return functions[name]
}

// call is a function's arguments, by the first name of each parameter. As a value it is the place of the call.
type call struct {
	value
	g         *expr.Graph
	name      string
	arguments map[string]value
}

// arg returns an argument. One that was left out is None.
func (c *call) arg(name string) value { return c.or(name, nil) }

// or returns an argument, or a default if it was left out.
func (c *call) or(name string, otherwise any) value {
	v, given := c.arguments[name]
	if !given {
		v = c.of(otherwise)
	}
	v.role = name
	return v
}

// call evaluates a call, given the values of its callee and of its arguments.
func (s *scope) call(here value, e *lang.Expr, parts []value) any {
	var positional []value
	named := map[string]value{}
	for i, item := range e.Items[1:] {
		place := value{s: s, at: item.At}
		if _, twice := named[item.Text]; item.Kind == lang.Keyword && twice {
			place.fail("the argument %q is given twice", item.Text)
		} else if item.Kind == lang.Keyword {
			named[item.Text] = parts[1+i]
		} else if len(named) > 0 {
			place.fail("an argument without a name cannot follow one with a name")
		} else {
			positional = append(positional, parts[1+i])
		}
	}
	switch target := parts[0].data.(type) {
	case method:
		return here.invoke(target, positional, named)
	case chunk.DType: // int(2.5), np.float32(1)
		callee := e.Items[0]
		if plain := callee.Kind == lang.Name && len(positional) == 1 && len(named) == 0; plain && callee.Text == "int" {
			return positional[0].truncated(target)
		} else if plain && callee.Text == "float" {
			return positional[0].float()
		}
		return here.invoke(method{functions["array"], nil}, append(positional, here.of(target)), named)
	}
	here.fail("%s cannot be called", parts[0].describe())
	return nil
}

// invoke matches arguments to parameters and calls a function, as if at the place of v.
func (v value) invoke(f method, positional []value, named map[string]value) any {
	c := &call{value: v.of(nil), g: v.s.g, name: f.name, arguments: map[string]value{}}
	if f.receiver != nil {
		positional = slices.Insert(positional, 0, *f.receiver)
	}
	if f.variadic {
		positional = []value{v.of(tuple(positional))}
	}
	var known []string
	for i, p := range f.parameters {
		if known = append(known, p.names[0]); p.rest && f.receiver != nil && len(positional) > i+1 {
			positional = append(positional[:i:i], positional[i].of(tuple(positional[i:])))
		}
	}
	for i, argument := range positional {
		if i == f.positional {
			argument.raise(calls.TypeError, "%s takes at most %d arguments without names; its parameters are %s", f.name, i, strings.Join(known, ", "))
		}
		c.arguments[known[i]] = argument
	}
	for _, name := range slices.Sorted(slices.Values(keys(named))) {
		i := slices.IndexFunc(f.parameters, func(p parameter) bool { return slices.Contains(p.names, name) })
		if i < 0 {
			named[name].raise(calls.TypeError, "%s does not support the argument %q; it takes %s%s", f.name, name, strings.Join(known, ", "), lang.Suggest(name, known))
		}
		if _, twice := c.arguments[known[i]]; twice {
			named[name].raise(calls.TypeError, "the argument %q is given twice", name)
		}
		c.arguments[known[i]] = named[name]
	}
	for i, p := range f.parameters {
		if _, given := c.arguments[known[i]]; !given && !p.optional {
			c.raise(calls.TypeError, "%s needs the argument %q", f.name, known[i])
		}
	}
	if c.numberAxes(f.function); keepsAxes(f.name) {
		return c.likeFirst(f.function, f.do(c))
	}
	return f.do(c)
}

// use calls a function that returns a tensor, as a step of another. An argument is a value, the data of one, or an
// integer.
func (v value) use(name string, args ...any) *expr.Node {
	positional := make([]value, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case value:
			positional[i] = arg
		case int:
			positional[i] = v.of(big.NewInt(int64(arg)))
		case int64:
			positional[i] = v.of(big.NewInt(arg))
		case chunk.Shape:
			positional[i] = v.of(v.ofShape(arg))
		default:
			positional[i] = v.of(arg)
		}
	}
	return v.invoke(method{functions[name], nil}, positional, nil).(*expr.Node)
}
