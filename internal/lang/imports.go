package lang

// An import is parsed as the assignments that it amounts to, of values of the kind Module.

func (p *parser) isWord(text string) bool { return p.next.kind == word && p.next.text == text }

func (p *parser) name() *Expr {
	if p.next.kind != word || keywords[p.next.text] {
		p.unexpected("a name")
	}
	t := p.advance()
	return &Expr{Kind: Name, At: t.at, Text: t.text}
}

// modulePath parses a dotted name, and returns the module that it names and the outermost one.
func (p *parser) modulePath() (module, outermost *Expr) {
	outermost = p.name()
	outermost.Kind, module = Module, outermost
	for p.accept(".") {
		p.deeper()
		module = p.member(module)
	}
	return module, outermost
}

func (p *parser) member(module *Expr) *Expr {
	e := p.name()
	e.Kind, e.Items = Attribute, []*Expr{module}
	return e
}

// binding returns the assignment of a value to the name after an "as", or else of another to its own name.
func (p *parser) binding(value, otherwise *Expr) Statement {
	if !p.isWord("as") {
		return Statement{Targets: []*Expr{{Kind: Name, At: otherwise.At, Text: otherwise.Text}}, Value: otherwise, Import: true}
	}
	p.advance()
	return Statement{Targets: []*Expr{p.name()}, Value: value, Import: true}
}

// imports parses a statement that starts with "import" or "from".
func (p *parser) imports() (statements []Statement) {
	defer p.restore(p.depth)
	if p.advance().text == "import" {
		for more := true; more; more = p.accept(",") {
			module, outermost := p.modulePath()
			statements = append(statements, Statement{Value: module, Import: true}, p.binding(module, outermost))
		}
		return statements
	}
	module, _ := p.modulePath()
	if !p.isWord("import") {
		p.unexpected(`"import"`)
	}
	p.advance()
	one := func() {
		member := p.member(module)
		statements = append(statements, p.binding(member, member))
	}
	switch open := p.next; {
	case p.is("*") && module.Kind == Module: // NumPy's names need no prefix anyway
		p.advance()
		return []Statement{{Value: module, Import: true}}
	case p.is("*"):
		p.fail(open.at, "import the names that the program uses, or the module")
	case p.accept("("):
		p.items(open, one)
	default:
		for one(); p.accept(","); {
			one()
		}
	}
	return statements
}
