package report

import (
	"fmt"
	"strings"

	"outcore/ops"
)

// Brief returns a text on one line, and shows where it is cut if it has more than some characters.
func Brief(whole string, most int) string {
	text := []rune(strings.Join(strings.Fields(whole), " "))
	if len(text) > most {
		return string(text[:most-3]) + "..."
	}
	return string(text)
}

// Title returns the title of a picture of a program's result.
func Title(program string, r ops.Result) string {
	return fmt.Sprintf("%s\n%v %v", Brief(program, 90), r.DType, r.Shape)
}
