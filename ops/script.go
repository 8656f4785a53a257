package ops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"outcore/internal/lang"
)

// What a script has around its expressions: imports, a docstring, print, and parameters.

func init() {
	refuse := func(names, instead string) {
		for _, name := range strings.Fields(names) {
			elsewhere[name] = instead
		}
	}
	refuse("load loadtxt fromfile memmap open_memmap", "bind a file to a name on the command line, as in x=FILE")
	refuse("save savez savez_compressed savetxt tofile", "name the destination on the command line, with -o FILE")
}

// elsewhere says what to do in the place of NumPy's functions that read and write files.
var elsewhere = map[string]string{}

// importModule returns the value of a module that a program imports.
func importModule(v value, name string) any {
	if name != "numpy" && name != "scipy" {
		v.fail("only numpy and scipy can be imported, not %s", name)
	}
	return module("")
}

// script is the state of a program's text as it is evaluated.
type script struct {
	last  value
	names []string // that the last value is assigned to
	// shown is the arguments of every print so far, and then the last value if that is not one of them.
	shown   []value
	printed bool // the last statement is a print
}

// runText returns the program's last value, and the names that it is assigned to. For a request without outputs, the
// last value is all that is to be shown.
func (s *scope) runText() (last value, names []string, err error) {
	statements, err := lang.Parse(s.request.Program)
	if err == nil {
		err = s.bindParameters()
	}
	if err != nil {
		return last, nil, err
	}
	state := script{last: value{s: s}}
	for i, statement := range statements {
		statements[i] = lang.Statement{} // a long program's syntax takes as much memory as its graph
		s.runStatement(&state, statement)
	}
	if state.shown == nil || len(s.request.Outputs) > 0 {
		return state.last, state.names, nil
	}
	if !state.printed && state.names == nil {
		state.shown = append(state.shown, state.last)
	}
	return state.last.whenKnown(state.shown, func(known []value) any { return printout(known) }), nil, nil
}

func (s *scope) runStatement(state *script, statement lang.Statement) {
	e := statement.Value
	if _, assigned := s.variables["print"]; !assigned && e.Kind == lang.Call && statement.Targets == nil && e.Items[0].Kind == lang.Name && e.Items[0].Text == "print" {
		for _, argument := range e.Items[1:] {
			if argument.Kind == lang.Keyword {
				value{s: s, at: argument.At}.fail("print does not support the argument %q", argument.Text)
			}
			state.last, state.names, state.printed = s.eval(argument), nil, true
			state.shown = append(state.shown, state.last)
		}
		return
	}
	v := s.eval(e)
	for _, target := range statement.Targets {
		s.assign(target, v)
	}
	if statement.Import {
		return
	}
	state.last, state.names, state.printed = v, nil, false
	if len(statement.Targets) == 0 {
		return
	}
	switch target := statement.Targets[0]; target.Kind {
	case lang.Name:
		state.names = []string{target.Text}
	case lang.Index: // the value of "x[0] = 1" is all of x
		name := target.Items[0].Text
		state.last, state.names = s.variables[name], []string{name}
	default:
		for _, item := range target.Items {
			state.names = append(state.names, item.Text)
		}
	}
}

// printout is the data of a value that lists what a program prints.
type printout []value

// bindParameters assigns the request's literals to their names.
func (s *scope) bindParameters() error {
	for _, name := range slices.Sorted(maps.Keys(s.request.Parameters)) {
		v, err := literalValue(s.request.Parameters[name])
		if err != nil {
			return fmt.Errorf("--set %s: %w", name, err)
		}
		s.variables[name] = s.adopt(v)
	}
	return nil
}

// literalValue evaluates text that names nothing but constants.
func literalValue(text string) (v value, err error) {
	defer lang.Catch(&err)
	statements, err := lang.Parse(text)
	if err != nil {
		return v, err
	}
	var isLiteral func(e *lang.Expr) bool
	isLiteral = func(e *lang.Expr) bool {
		named := e.Kind == lang.Call || e.Kind == lang.Module || e.Kind == lang.Name && !IsConstant(e.Text)
		return !named && !slices.ContainsFunc(e.Items, func(item *lang.Expr) bool { return !isLiteral(item) })
	}
	if len(statements) > 1 || statements[0].Targets != nil || !isLiteral(statements[0].Value) {
		return v, fmt.Errorf("%.60q is not a number, a string in quotes, or a tuple or list of those", text)
	}
	return newScope(Request{Program: text}).eval(statements[0].Value), nil
}

// adopt returns a value of another scope, which holds no tensor, as one at the start of this scope's program.
func (s *scope) adopt(v value) value {
	all := func(items []value) []value {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = s.adopt(item)
		}
		return items
	}
	adopted := value{s: s, data: v.data}
	switch data := v.data.(type) {
	case tuple:
		adopted.data = tuple(all(data))
	case list:
		adopted.data = list(all(data))
	case dict:
		adopted.data = dict(all(data))
	}
	return adopted
}
