package lang

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	endOfLine
	word
	literal
	symbol
)

type token struct {
	kind  tokenKind
	at    int
	text  string
	value any
}

func (t token) String() string {
	switch t.kind {
	case endOfText:
		return "the end of the program"
	case endOfLine:
		return "the end of the line"
	}
	return fmt.Sprintf("%.40q", t.text)
}

const (
	namePattern = `[\p{L}_][\p{L}\p{N}\p{M}_]*`
	// maxDigits is far more than the 309 digits of the largest float.
	maxDigits = 1000
)

var (
	nameAhead   = regexp.MustCompile(`^` + namePattern)
	numberAhead = regexp.MustCompile(`^(0[xXoObB]\w*|(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?[\d_]+)?\w*)`)
	stringAhead = regexp.MustCompile(`^("[^"\\\r\n]*"|'[^'\\\r\n]*')`)
	docAhead    = regexp.MustCompile(`^(?s)r?("""(?:[^\\]|\\.)*?"""|'''(?:[^\\]|\\.)*?''')`)
	symbolAhead = regexp.MustCompile(`^(\.\.\.|[=!<>]=|(\*\*|//|<<|>>|[-+*/%@&|^])=?|[~<>=()\[\]{},:;.])`)
	joinAhead   = regexp.MustCompile(`^\\[ \t]*(\r\n|\r|\n)`)
)

// IsName reports whether a program could use text as a name.
func IsName(text string) bool {
	return text != "" && nameAhead.FindString(text) == text && !keywords[text]
}

// scanner cuts a program into tokens. As in Python, a line does not end inside brackets.
type scanner struct {
	program string
	at      int
	open    int
}

func (s *scanner) fail(at int, format string, args ...any) {
	panic(&Error{s.program, at, fmt.Errorf(format, args...)})
}

func (s *scanner) scan() token {
	for s.at < len(s.program) {
		rest := s.program[s.at:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case (r == '\n' || r == '\r') && s.open <= 0:
			return s.take(endOfLine, rest[:1], nil)
		case unicode.IsSpace(r) || r == '\ufeff':
			s.at += size
		case r == '#':
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			s.at += end
		case r == '\\' && joinAhead.MatchString(rest):
			s.at += len(joinAhead.FindString(rest))
		default:
			return s.token(rest, r)
		}
	}
	return token{kind: endOfText, at: len(strings.TrimRightFunc(s.program, unicode.IsSpace))}
}

func (s *scanner) take(kind tokenKind, text string, value any) token {
	s.at += len(text)
	return token{kind, s.at - len(text), text, value}
}

func (s *scanner) token(rest string, first rune) token {
	if match := docAhead.FindStringSubmatch(rest); match != nil { // a docstring, whose backslashes mean nothing here
		return s.take(literal, match[0], match[1][3:len(match[1])-3])
	}
	if text := nameAhead.FindString(rest); text != "" {
		return s.take(word, text, nil)
	}
	if text := numberAhead.FindString(rest); text != "" {
		return s.take(literal, text, s.number(text))
	}
	if text := stringAhead.FindString(rest); text != "" {
		return s.take(literal, text, text[1:len(text)-1])
	}
	text := symbolAhead.FindString(rest)
	switch {
	case first == '"' || first == '\'':
		s.fail(s.at, "this string is not closed, or holds a backslash")
	case unicode.In(first, unicode.Pi, unicode.Pf):
		s.fail(s.at, "%q is a typographic quote; use ' or \"", first)
	case first == utf8.RuneError || first == 0:
		s.fail(s.at, "the program is not UTF-8 text")
	case text == "":
		s.fail(s.at, "unexpected character %#U", first)
	case strings.Contains("([{", text):
		s.open++
	case strings.Contains(")]}", text):
		s.open--
	}
	return s.take(symbol, text, nil)
}

func (s *scanner) number(text string) any {
	lower := strings.ToLower(text)
	if len(text) > maxDigits {
		s.fail(s.at, "a number may have at most %d digits", maxDigits)
	}
	digits, imaginary := strings.CutSuffix(lower, "j")
	if !imaginary && (strings.HasPrefix(lower, "0x") || !strings.ContainsAny(lower, ".e")) {
		n, ok := new(big.Int).SetString(text, 0)
		if ok && (n.Sign() == 0 || text[0] != '0' || strings.ContainsAny(lower[1:2], "xob")) {
			return n
		}
	} else if x, err := strconv.ParseFloat(digits, 64); (err == nil || x != 0) && !strings.HasPrefix(lower, "0x") {
		if imaginary {
			return complex(0, x)
		}
		return x
	}
	s.fail(s.at, "%q is not a number", text)
	return nil
}
