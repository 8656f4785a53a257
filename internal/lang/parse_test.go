package lang_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/lang"
)

// tree writes an expression with all its brackets.
func tree(e *lang.Expr) string {
	if e.Kind == lang.Literal {
		return fmt.Sprint(e.Value)
	} else if e.Kind == lang.Name {
		return e.Text
	}
	heads := map[lang.Kind]string{lang.Tuple: "tuple", lang.List: "list", lang.Call: "call", lang.Index: "index", lang.Slice: "slice", lang.Attribute: ".", lang.Keyword: "="}
	parts := []string{heads[e.Kind] + e.Text}
	for _, item := range e.Items {
		parts = append(parts, tree(item))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestExpressionsBindAsInPython(t *testing.T) {
	for program, want := range map[string]string{
		"a + b * c < d":         "(< (+ a (* b c)) d)",
		"-a ** -b":              "(- (** a (- b)))",
		"a ** b ** c":           "(** a (** b c))",
		"a - b - c":             "(- (- a b) c)",
		"a & b | c ^ d << 1":    "(| (& a b) (^ c (<< d 1)))",
		"a.b(1, k=0x10)[::2, ]": "(index (call (.b a) 1 (=k 16)) (tuple (slice <nil> <nil> 2)))",
		"(1_000,\n 2.5e1) # c":  "(tuple 1000 25)",
	} {
		statements, err := lang.Parse(program)
		require.NoError(t, err, program)
		require.Equal(t, want, tree(statements[0].Value), program)
	}
}

func TestAnErrorPointsAtItsPlace(t *testing.T) {
	_, err := lang.Parse("a = 1\r\nb = é $ 2")
	require.ErrorContains(t, err, "line 2, column 7")
	require.ErrorContains(t, err, "\n    b = é $ 2\n          ^")
}

func TestSuggestOffersOnlyNearNames(t *testing.T) {
	require.Equal(t, `; did you mean "sort"?`, lang.Suggest("srot", []string{"sum", "sort"}))
	require.Empty(t, lang.Suggest("x", []string{"y"}))
}
