package pretty

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table lines up rows of cells.
type Table [][]any

func (t Table) String() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.FieldsFunc(fmt.Sprint(cell), func(r rune) bool { return r < ' ' }), " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
	return out.String()
}
