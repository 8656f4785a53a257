package lang

import (
	"fmt"
	"slices"
	"strings"
)

// The limits of a program.
const (
	MaxBytes   = 256 << 10
	maxNesting = 1000
)

// Kind says what an Expr is, and so what its fields hold.
type Kind uint8

// The kinds of expression.
const (
	Literal   Kind = iota // Value: *big.Int, float64, complex128, string, bool, Ellipsis, or nil for None
	Name                  // Text
	Tuple                 // Items
	List                  // Items
	Dict                  // Items: key, value, key, ...
	Unary                 // Text, Items[0]
	Binary                // Items[0], Text, Items[1]
	Attribute             // Items[0].Text
	Call                  // Items[0](Items[1:]...)
	Keyword               // Text=Items[0], in a call
	Index                 // Items[0][Items[1]]
	Slice                 // Items[0]:Items[1]:Items[2], in an index
	Module                // Text, in an import
	InPlace               // the value that Items[0] Text Items[1] assigns, where Text is an operator such as "+="
)

// Ellipsis is the value of "...".
type Ellipsis struct{}

// Expr is an expression at a byte offset of the program.
type Expr struct {
	Kind  Kind
	At    int
	Text  string
	Value any
	Items []*Expr
}

// Statement is an expression and what it is assigned to: names, names with an index, or tuples of those.
type Statement struct {
	Targets []*Expr
	Value   *Expr
	// Import says that the statement is part of an import, and so is not the program's last value.
	Import bool
}

var keywords = map[string]bool{
	"True": true, "False": true, "None": true, "and": true, "or": true, "not": true, "if": true, "else": true,
	"for": true, "while": true, "in": true, "is": true, "def": true, "lambda": true, "class": true, "import": true,
	"from": true, "return": true, "with": true, "del": true,
}

// levels lists the binary operators from the loosest to the tightest.
var levels = [][]string{
	{"==", "!=", "<", "<=", ">", ">="}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"},
}

type parser struct {
	scanner
	next  token
	depth int
}

// Parse returns a program's statements, of which there is at least one.
func Parse(program string) (statements []Statement, err error) {
	if len(program) > MaxBytes {
		return nil, fmt.Errorf("the program is longer than the limit of %d KiB; keep large data in a file", MaxBytes>>10)
	}
	defer Catch(&err)
	p := parser{scanner: scanner{program: program}}
	for p.advance(); p.next.kind != endOfText; {
		if p.next.kind == endOfLine || p.is(";") {
			p.advance()
			continue
		}
		if p.isWord("import") || p.isWord("from") {
			statements = append(statements, p.imports()...)
		} else {
			statements = append(statements, p.statement())
		}
		if p.next.kind != endOfText && p.next.kind != endOfLine && !p.is(";") {
			p.unexpected("the end of the statement")
		}
	}
	if !slices.ContainsFunc(statements, func(s Statement) bool { return !s.Import }) {
		p.fail(0, "the program is empty")
	}
	return statements, nil
}

// Catch is deferred to turn a panic with an *Error into that error.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		panic(cause)
	}
}

func (p *parser) advance() token {
	t := p.next
	p.next = p.scan()
	return t
}

func (p *parser) is(symbols ...string) bool {
	return p.next.kind == symbol && slices.Contains(symbols, p.next.text)
}

func (p *parser) accept(symbol string) bool {
	found := p.is(symbol)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) unexpected(wanted string) {
	switch text := p.next.text; {
	case p.next.kind == word && (text == "and" || text == "or" || text == "not"):
		p.fail(p.next.at, "%q is not supported; use &, | and ~ on comparisons in parentheses", text)
	case p.next.kind == word && slices.Contains([]string{"for", "while", "def", "lambda", "class"}, text):
		p.fail(p.next.at, "%q is not supported: a program has only expressions and assignments; for loops and functions, use the Python package (import outcore as oc)", text)
	case p.next.kind == word && keywords[text]:
		p.fail(p.next.at, "%q is not supported: a program has only expressions and assignments", text)
	}
	p.fail(p.next.at, "expected %s, found %v", wanted, p.next)
}

// deeper counts a level of nesting. A link of a chain such as a+b+c counts too, as it nests in the tree.
func (p *parser) deeper() {
	if p.depth++; p.depth > maxNesting {
		p.fail(p.next.at, "the expression nests deeper than the limit of %d; split it into statements", maxNesting)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) statement() Statement {
	s := Statement{Value: p.tuple(p.expression)}
	if p.next.kind == symbol && len(p.next.text) > 1 && strings.HasSuffix(p.next.text, "=") { // a comparison would have been parsed
		target, op := s.Value, p.advance()
		if p.checkTarget(target); target.Kind != Name && target.Kind != Index {
			p.fail(op.at, "%s takes one name on its left", op.text)
		}
		return Statement{Targets: []*Expr{target}, Value: &Expr{Kind: InPlace, At: op.at, Text: op.text, Items: []*Expr{target, p.tuple(p.expression)}}}
	}
	for p.accept("=") {
		p.checkTarget(s.Value)
		s = Statement{Targets: append(s.Targets, s.Value), Value: p.tuple(p.expression)}
	}
	return s
}

func (p *parser) checkTarget(e *Expr) {
	switch {
	case e.Kind == Tuple || e.Kind == List:
		for _, item := range e.Items {
			p.checkTarget(item)
		}
	case e.Kind == Index && e.Items[0].Kind == Index:
		p.fail(e.At, "only a name can be indexed on the left; write x[i, j], not x[i][j]")
	case e.Kind != Name && (e.Kind != Index || e.Items[0].Kind != Name):
		p.fail(e.At, "only a name, or a name with an index, can be assigned to")
	}
}

// tuple parses one item, or several with commas.
func (p *parser) tuple(item func() *Expr) *Expr {
	first := item()
	if !p.is(",") {
		return first
	}
	tuple := &Expr{Kind: Tuple, At: first.At, Items: []*Expr{first}}
	for p.accept(",") && p.next.kind > endOfLine && !p.is(")", "]", "=", ";") {
		tuple.Items = append(tuple.Items, item())
	}
	return tuple
}

func (p *parser) close(open token) {
	closer := map[string]string{"(": ")", "[": "]", "{": "}"}[open.text]
	if p.next.kind == endOfText {
		p.fail(open.at, "this %q is never closed", open.text)
	}
	if !p.accept(closer) {
		p.unexpected(fmt.Sprintf("a comma or %q", closer))
	}
}

// items parses a list up to the bracket that closes open.
func (p *parser) items(open token, item func()) {
	for p.next.kind != endOfText && !p.is(")", "]", "}") {
		if item(); !p.accept(",") {
			break
		}
	}
	p.close(open)
}

func (p *parser) expression() *Expr { return p.binary(0) }

func (p *parser) binary(level int) *Expr {
	if level == len(levels) {
		return p.unary()
	}
	defer p.restore(p.depth)
	left := p.binary(level + 1)
	for chained := false; p.is(levels[level]...); chained = true {
		if chained && level == 0 {
			p.fail(p.next.at, "comparisons cannot be chained; write (a < x) & (x < b)")
		}
		p.deeper()
		op := p.advance()
		left = &Expr{Kind: Binary, At: op.at, Text: op.text, Items: []*Expr{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() *Expr {
	defer p.restore(p.depth)
	p.deeper()
	if p.is("-", "+", "~") {
		op := p.advance()
		return &Expr{Kind: Unary, At: op.at, Text: op.text, Items: []*Expr{p.unary()}}
	}
	base := p.postfix(p.atom())
	if !p.is("**") {
		return base
	}
	return &Expr{Kind: Binary, At: p.advance().at, Text: "**", Items: []*Expr{base, p.unary()}}
}

func (p *parser) postfix(e *Expr) *Expr {
	for p.is(".", "(", "[") {
		p.deeper()
		switch open := p.advance(); open.text {
		case ".":
			if p.next.kind != word {
				p.unexpected("a name")
			}
			name := p.advance()
			e = &Expr{Kind: Attribute, At: name.at, Text: name.text, Items: []*Expr{e}}
		case "(":
			call := &Expr{Kind: Call, At: e.At, Items: []*Expr{e}}
			p.items(open, func() { call.Items = append(call.Items, p.argument()) })
			e = call
		default:
			e = &Expr{Kind: Index, At: open.at, Items: []*Expr{e, p.tuple(p.subscript)}}
			p.close(open)
		}
	}
	return e
}

func (p *parser) argument() *Expr {
	e := p.expression()
	if e.Kind == Name && p.accept("=") {
		return &Expr{Kind: Keyword, At: e.At, Text: e.Text, Items: []*Expr{p.expression()}}
	}
	return e
}

func (p *parser) subscript() *Expr {
	bound := func() *Expr {
		if p.is(":", ",", "]") {
			return &Expr{Kind: Literal, At: p.next.at}
		}
		return p.expression()
	}
	if p.is(",", "]") {
		p.unexpected("an index")
	}
	start := bound()
	if !p.accept(":") {
		return start
	}
	slice := &Expr{Kind: Slice, At: start.At, Items: []*Expr{start, bound(), {Kind: Literal, At: start.At}}}
	if p.accept(":") {
		slice.Items[2] = bound()
	}
	return slice
}

func (p *parser) atom() *Expr {
	t := p.next
	e := &Expr{At: t.at, Value: t.value}
	switch {
	case t.kind == literal, t.kind == word && t.text == "None":
	case t.kind == word && (t.text == "True" || t.text == "False"):
		e.Value = t.text == "True"
	case t.kind == word && !keywords[t.text]:
		e.Kind, e.Text = Name, t.text
	case p.is("..."):
		e.Value = Ellipsis{}
	case p.accept("("):
		if e.Kind = Tuple; !p.is(")") && p.next.kind != endOfText {
			e = p.tuple(p.expression)
		}
		p.close(t)
		return e
	case p.accept("["):
		e.Kind = List
		p.items(t, func() { e.Items = append(e.Items, p.expression()) })
		return e
	case p.accept("{"):
		e.Kind = Dict
		p.items(t, func() {
			if e.Items = append(e.Items, p.expression()); !p.accept(":") {
				p.unexpected(`":"`)
			}
			e.Items = append(e.Items, p.expression())
		})
		return e
	default:
		p.unexpected("a value")
	}
	p.advance()
	return e
}
