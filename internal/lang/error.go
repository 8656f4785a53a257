// Package lang parses programs: Python's expression syntax, with assignments.
package lang

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Error is a fault at a byte offset of a program.
type Error struct {
	Program string
	At      int
	Err     error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) lineStart() int { return strings.LastIndexAny(e.Program[:e.At], "\r\n") + 1 }

// Position returns the line and the column of the fault, both from 1.
func (e *Error) Position() (line, column int) {
	start := e.lineStart()
	line = strings.Count(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(e.Program[:start]), "\n") + 1
	return line, len(printable(e.Program[start:e.At])) + 1
}

// Error gives the cause, and then the line with a caret under the place.
func (e *Error) Error() string {
	const context = 60
	line, column := e.Position()
	end := e.At + strings.IndexAny(e.Program[e.At:]+"\n", "\r\n")
	before, after := printable(e.Program[e.lineStart():e.At]), printable(e.Program[e.At:end])
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return fmt.Sprintf("line %d, column %d: %v\n    %s%s\n    %*s^", line, column, e.Err, string(before), string(after), len(before), "")
}

func printable(text string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}

// Suggest returns a question that offers the known name nearest to a wrong one, or nothing if none is near.
func Suggest(wrong string, known []string) string {
	best, limit := "", min(len(wrong)/3+1, len(wrong)-1, 3)
	for _, name := range known {
		if max(len(name)-len(wrong), len(wrong)-len(name)) > limit {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name))
		if distance == 2 && swapped(wrong, name) {
			distance = 1
		}
		if distance < limit || distance == limit && (best == "" || name < best) {
			best, limit = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// swapped reports whether two names differ by two neighbouring letters in the wrong order.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
