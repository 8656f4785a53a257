// Command listapi prints a program that uses every exported name of the public packages, and every field and method
// that another module can reach through them. Run in a checkout of a release, it writes ../api.go.txt:
//
//	go run /path/to/listapi/main.go > api.go.txt
package main

import (
	"fmt"
	"go/constant"
	"go/format"
	"go/importer"
	"go/token"
	"go/types"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

var public = []string{"outcore/chunk", "outcore/ops", "outcore/store", "outcore/scheduler", "outcore/gpu"}

// lister writes declarations. A type under internal/ cannot be named, so it is known by the first variable that has it.
type lister struct {
	out      strings.Builder
	imports  map[string]bool
	helpers  map[string]string
	variable map[*types.TypeName]string
	queue    []func()
	count    int
}

func (l *lister) printf(format string, args ...any) { fmt.Fprintf(&l.out, format+"\n", args...) }

func isOurs(p *types.Package) bool { return p != nil && strings.HasPrefix(p.Path(), "outcore/") }

// spell returns a type as another module writes it, if it can without depending on anything else.
func (l *lister) spell(t types.Type) (string, bool) {
	var used []string
	text := types.TypeString(t, func(p *types.Package) string {
		used = append(used, p.Path())
		return p.Name()
	})
	if slices.ContainsFunc(used, func(path string) bool { return strings.Contains(path, "/internal/") || strings.Contains(path, ".") }) {
		return "", false
	}
	for _, path := range used {
		l.imports[path] = true
	}
	return text, true
}

func (l *lister) fresh() string {
	l.count++
	return fmt.Sprint("v", l.count)
}

// use checks the type of an expression, and goes on to all that it leads to.
func (l *lister) use(expr string, t types.Type) {
	if text, ok := l.spell(t); ok {
		l.printf("var _ %s = %s", text, expr)
		return
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		l.named(expr, t)
	case *types.Pointer:
		l.use("(*"+expr+")", t.Elem())
	case *types.Slice:
		l.use(expr+"[0]", t.Elem())
	case *types.Array:
		l.use(expr+"[0]", t.Elem())
	case *types.Map:
		l.helpers["entry"] = "func entry[K comparable, V any](map[K]V) (k K, v V) { return }"
		l.several("entry("+expr+")", []types.Type{t.Key(), t.Elem()})
	case *types.Signature:
		l.function(expr, t)
	default:
		l.printf("var _ = %s", expr)
	}
}

func (l *lister) named(expr string, t *types.Named) {
	if first := l.variable[t.Obj()]; first != "" && t.TypeArgs() == nil {
		l.printf("var _ = same(%s, %s)", first, expr)
		return
	} else if !isOurs(t.Obj().Pkg()) {
		l.printf("var _ = pointer(%s)", expr)
		return
	}
	name := t.Obj().Pkg().Name() + t.Obj().Name()
	if t.TypeArgs() != nil {
		name += strings.ToUpper(l.fresh())
	}
	l.variable[t.Obj()] = name
	l.printf("var %s = %s", name, expr)
	l.queue = append(l.queue, func() { l.members(name, t) })
}

// members uses the fields and methods of a variable.
func (l *lister) members(name string, t *types.Named) {
	l.printf("\n// %s.%s\n", t.Obj().Pkg().Name(), t.Obj().Name())
	if fields, ok := t.Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if field.Exported() {
				l.use(name+"."+field.Name(), field.Type())
			}
		}
	} else if basic, ok := t.Underlying().(*types.Basic); ok {
		l.printf("var _ = %s(%s)", basic.Name(), name)
	} else if !types.IsInterface(t) {
		l.use(name, t.Underlying())
	}
	receiver := types.Type(types.NewPointer(t))
	if types.IsInterface(t) {
		receiver = t
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			l.use(name+"."+method.Obj().Name(), method.Type())
		}
	}
}

// function gets a value of each of a function's parameters and results from a generic helper.
func (l *lister) function(expr string, t *types.Signature) {
	var (
		all             []types.Type
		names, returned []string
	)
	for _, v := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
		name := fmt.Sprint("T", len(all))
		all, names, returned = append(all, v.Type()), append(names, name), append(returned, "_ "+name)
	}
	count := t.Params().Len()
	helper, params := fmt.Sprintf("takes%dGives%d", count, t.Results().Len()), slices.Clone(names[:count])
	if t.Variadic() {
		helper, params[count-1], returned[count-1] = helper+"Variadic", "..."+params[count-1], "_ []"+params[count-1]
	}
	l.helpers[helper] = fmt.Sprintf("func %s[%s any](func(%s) (%s)) (%s) { return }", helper, strings.Join(names, ", "),
		strings.Join(params, ", "), strings.Join(names[count:], ", "), strings.Join(returned, ", "))
	l.several(helper+"("+expr+")", all)
}

// several uses each result of a call.
func (l *lister) several(call string, results []types.Type) {
	var names []string
	for range results {
		names = append(names, l.fresh())
	}
	l.printf("var %s = %s", strings.Join(names, ", "), call)
	for i, result := range results {
		l.use(names[i], result)
	}
}

func (l *lister) object(o types.Object) {
	name := o.Pkg().Name() + "." + o.Name()
	switch o := o.(type) {
	case *types.TypeName:
		variable := o.Pkg().Name() + o.Name()
		l.printf("var %s %s", variable, name)
		l.variable[o] = variable
		l.queue = append(l.queue, func() { l.members(variable, o.Type().(*types.Named)) })
	case *types.Const:
		if l.use(name, types.Default(o.Type())); o.Val().Kind() == constant.Int {
			l.printf("var _ = [1]int{}[%s-%s]", name, o.Val())
		}
	default:
		l.use(name, o.Type())
	}
}

func main() {
	l := &lister{imports: map[string]bool{}, variable: map[*types.TypeName]string{}, helpers: map[string]string{
		"same": "func same[T any](a, b T) bool { return true }", "pointer": "func pointer[T any](v T) *T { return &v }",
	}}
	source := importer.ForCompiler(token.NewFileSet(), "source", nil)
	for _, path := range public {
		p, err := source.Import(path)
		if err != nil {
			log.Fatal(err)
		}
		l.imports[path] = true
		l.printf("\n// Package %s\n", p.Name())
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() {
				l.object(o)
			}
		}
	}
	for i := 0; i < len(l.queue); i++ {
		l.queue[i]()
	}
	text := "// Code generated by listapi. DO NOT EDIT.\n\n// This program is built, and never run.\npackage main\n\nimport (\n"
	for _, path := range slices.Sorted(maps.Keys(l.imports)) {
		text += fmt.Sprintf("%q\n", path)
	}
	text += ")\n\nfunc main() {}\n\n" + strings.Join(slices.Sorted(maps.Values(l.helpers)), "\n") + "\n" + l.out.String()
	formatted, err := format.Source([]byte(text))
	if err != nil {
		log.Fatal(err)
	}
	os.Stdout.Write(formatted)
}
