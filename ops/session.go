package ops

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
	"outcore/internal/plan/small"
)

// maxCallSteps is the most nodes that one call may ask for.
const maxCallSteps = 1 << 15

// session implements calls.Session.
type session struct {
	s      *scope
	values map[int64]*expr.Node
	last   int64
}

// NewSession starts a logical graph that is built one call at a time, as the HTTP API does for the Python package. It asks
// lookup for the layout of an input.
func NewSession(lookup func(name string) (found *exec.Layout, others []string, err error)) calls.Session {
	return &session{s: newScope(Request{Lookup: lookup}), values: map[int64]*expr.Node{}}
}

func (s *session) Input(name string) (result any, err error) {
	return s.evaluate(func(here value) any { return s.s.name(here, name) })
}

func (s *session) Call(ctx context.Context, c calls.Call) (result any, err error) {
	s.s.request.Seed = rand.Uint64()
	for {
		result, err = s.evaluate(func(here value) any {
			positional, named := s.arguments(here, c)
			return applyCall(here, c, positional, named)
		})
		var unknown unknownFactError
		if !errors.As(err, &unknown) {
			return result, err
		}
		if err := s.find(ctx, unknown.nodes); err != nil {
			return nil, err
		}
	}
}

type unknownFactError unknownFact

func (unknownFactError) Error() string { return "a fact is not known" }

// evaluate turns what the functions of this package panic with into errors.
func (s *session) evaluate(do func(here value) any) (result any, err error) {
	defer fault.Contain(&err)
	defer func() {
		clear(s.s.spelled)
		switch cause := recover().(type) {
		case nil:
		case unknownFact:
			err = unknownFactError(cause)
		case *lang.Error:
			err = cause.Err
		case expr.Error:
			err = cause
		default:
			panic(cause)
		}
	}()
	s.s.g.Unlimited(func() { // so that each call's steps are counted afresh
		s.s.g.Limit = maxCallSteps
		here := value{s: s.s}
		result = s.result(here.of(do(here)))
	})
	return result, nil
}

func applyCall(here value, c calls.Call, positional []value, named map[string]value) any {
	operator, inPlace := strings.CutSuffix(c.Function, "=")
	count := len(positional)
	switch {
	case c.Function == "getitem" && count == 2:
		return index(positional[0], positional[1])
	case c.Function == "setitem" && count == 3:
		return assignElements(positional[1], positional[0].tensor(), positional[2])
	case operators[c.Function] != "" && count == 2:
		return operate(here, c.Function, positional)
	case inPlace && operators[operator] != "" && count == 2:
		return operateInPlace(here, c.Function, positional)
	case functions[c.Function] == nil:
		here.raise(calls.NotImplementedError, "outcore has no function %.60q%s", c.Function, lang.Suggest(c.Function, keys(functions)))
	case c.Method && count > 0:
		return here.invoke(method{functions[c.Function], &positional[0]}, positional[1:], named)
	}
	return here.invoke(method{functions[c.Function], nil}, positional, named)
}

// find computes some facts if they are small, and else asks for them.
func (s *session) find(ctx context.Context, facts []*expr.Node) error {
	elements, err := small.Evaluate(ctx, facts)
	for i, bits := range elements {
		s.s.facts[facts[i].Bare()] = int64(binary.LittleEndian.Uint64(bits))
	}
	if elements != nil || err != nil {
		return err
	}
	needs := &calls.Needs{}
	for _, fact := range facts {
		needs.Facts = append(needs.Facts, s.hold(fact))
	}
	return needs
}

func (s *session) Learn(number, bits int64) error {
	n, err := s.Node(number)
	if err == nil {
		s.s.facts[n.Bare()] = bits
	}
	return err
}

func (s *session) hold(n *expr.Node) calls.Tensor {
	s.last++
	s.values[s.last] = n
	return calls.Tensor{Value: s.last, DType: n.DType, Shape: append(chunk.Shape{}, n.Shape...)}
}

func (s *session) Node(number int64) (*expr.Node, error) {
	if n := s.values[number]; n != nil {
		return n, nil
	}
	return nil, calls.ValueError.Errorf("the session has no value %d", number)
}

func (s *session) Release(number int64) { delete(s.values, number) }

// valueBytes is about what a value's entry takes.
const valueBytes = 48

func (s *session) Footprint() int64 { return s.s.g.Footprint() + valueBytes*int64(len(s.values)) }

func (s *session) Collect() (inputs map[string]bool) {
	live := s.s.g.Retain(slices.Collect(maps.Values(s.values)))
	inputs = map[string]bool{}
	for n := range live {
		if input, ok := n.Op.(expr.Input); ok {
			inputs[input.Name] = true
		}
	}
	maps.DeleteFunc(s.s.facts, func(n *expr.Node, _ int64) bool { return !live[n] })
	maps.DeleteFunc(s.s.layouts, func(name string, _ exec.Layout) bool { return !inputs[name] })
	clear(s.s.rawUses)
	clear(s.s.decoded)
	return inputs
}

func (*session) Signatures() (signatures []calls.Signature) {
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		f := functions[name]
		signature := calls.Signature{Name: name, Method: f.isMethod, Variadic: f.variadic}
		for i, p := range f.parameters {
			keyword := i >= f.positional || f.variadic && i > 0
			signature.Parameters = append(signature.Parameters, calls.Parameter{Names: p.names, Optional: p.optional, Keyword: keyword, Rest: p.rest})
		}
		signatures = append(signatures, signature)
	}
	return signatures
}
