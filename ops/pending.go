package ops

import (
	"fmt"

	"outcore/internal/expr"
	"outcore/internal/plan"
)

// Some values cannot be known when a program is planned: the length of x[x > 0], or an argument that is a tensor of rank
// 0. Such a number is a fact, which the job computes first. An expression that needs one is left pending, and so is all
// that uses it. Once the whole program has been gone through, only the facts that its results wait for are asked for,
// and all those that can be are asked for together.

// maxRounds is the most times that facts may be needed to find further ones.
const maxRounds = 1000

// unknownFact is what evaluation panics with where it needs some facts.
type unknownFact struct{ nodes []*expr.Node }

// need asks for some facts in one round, so that they can share a scan.
func (s *scope) need(nodes ...*expr.Node) {
	if nodes = bare(nodes); !s.knows(nodes) {
		panic(unknownFact{nodes})
	}
}

func (s *scope) knows(nodes []*expr.Node) bool {
	for _, n := range nodes {
		if _, known := s.facts[n]; !known {
			return false
		}
	}
	return true
}

// fact returns the bits of a node that has one element of eight bytes.
func (s *scope) fact(n *expr.Node) int64 {
	s.need(n)
	return s.facts[n.Bare()]
}

// pending is the data of a value that waits for a fact, or for other pending values.
type pending struct {
	place   value
	parts   []value
	compute func(parts []value) any
	facts   []*expr.Node // that it stopped at
	round   int          // the last in which it was tried

	done   bool
	result any
}

// whenKnown returns the value that compute gives for some parts, at the place of v. It is pending if a part is, or if
// compute needs a fact.
func (v value) whenKnown(parts []value, compute func(parts []value) any) value {
	p := &pending{place: v, parts: parts, compute: compute}
	if p.try(); p.done {
		return v.of(p.result)
	}
	return v.of(p)
}

// try computes the value, if all that it waits for is known.
func (p *pending) try() {
	waits := false
	for i := range p.parts {
		p.parts[i] = p.parts[i].settled()
		_, is := p.parts[i].data.(*pending)
		waits = waits || is
	}
	if waits || !p.place.s.knows(p.facts) {
		return
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case unknownFact:
			p.facts = cause.nodes
		case expr.Error:
			p.place.check(cause)
		default:
			panic(cause)
		}
	}()
	p.facts = nil
	result := p.compute(p.parts)
	if other, is := result.(*pending); is { // a name stands for it
		p.parts, p.compute = []value{p.place.of(other)}, func(parts []value) any { return parts[0].data }
		p.try()
		return
	}
	p.done, p.result, p.parts, p.compute = true, result, nil, nil
}

// settled returns what a pending value has come to, or else the value as it is.
func (v value) settled() value {
	if p, is := v.data.(*pending); is && p.done {
		return v.of(p.result)
	}
	return v
}

// wants is what a pending value waits for.
type wants struct {
	facts []*expr.Node
	// tensors are those that it will go on from.
	tensors     []*expr.Node
	asked, held map[*expr.Node]bool
}

// advance tries again all that a value waits for, and then the value. It notes what they still want.
func (w *wants) advance(v value, round int) {
	p, is := v.data.(*pending)
	if !is || p.done || p.round == round {
		return
	}
	p.round = round
	for _, part := range p.parts {
		w.advance(part, round)
	}
	if p.try(); p.done {
		return
	}
	for _, fact := range p.facts {
		if _, known := p.place.s.facts[fact]; !known && !w.asked[fact] {
			w.asked[fact], w.facts = true, append(w.facts, fact)
		}
	}
	for _, part := range p.parts {
		w.hold(part, 2)
	}
}

// hold notes the tensors in a value, down to some depth.
func (w *wants) hold(v value, depth int) {
	switch data := v.data.(type) {
	case *expr.Node:
		if data = data.Bare(); !w.held[data] {
			w.held[data], w.tensors = true, append(w.tensors, data)
		}
	case method:
		if data.receiver != nil {
			w.hold(*data.receiver, depth)
		}
	}
	items, _ := v.items()
	for i := 0; depth > 0 && i < min(len(items), maxParts); i++ {
		w.hold(items[i], depth-1)
	}
}

// resolve plans the facts that a value waits for, round by round, and gives them the request's answers. It reports
// false where those run out.
func (s *scope) resolve(v value, planner *plan.Planner) (value, bool, error) {
	answers := s.request.Facts
	for round := 1; ; round++ {
		w := wants{asked: map[*expr.Node]bool{}, held: map[*expr.Node]bool{}}
		if w.advance(v, round); w.facts == nil {
			return v.settled(), true, nil
		} else if round > maxRounds {
			return v, false, fmt.Errorf("the program has more than %d shapes that depend on the data one after another, which is the limit", maxRounds)
		}
		if err := planner.Probe(w.facts, w.tensors); err != nil || len(answers) < len(w.facts) {
			return v, false, err
		}
		for i, fact := range w.facts {
			s.facts[fact] = answers[i]
		}
		answers = answers[len(w.facts):]
	}
}
