package format

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// Python writes NaN, Infinity and -Infinity in JSON without quotes. While such a document is in memory, each of them is
// a string that starts with a NUL, so that it can be parsed, and written back as it was.
const bareMark = `"\u0000`

var bareWords = []string{"NaN", "Infinity", "-Infinity"}

// DecodeJSON is json.Unmarshal for what Python writes.
func DecodeJSON(data []byte, v any) error {
	return json.Unmarshal(replaceWords(data, func(token []byte) string {
		for _, word := range bareWords {
			if string(token) == word {
				return bareMark + word + `"`
			}
		}
		return ""
	}), v)
}

// EncodeJSON writes a document, parts of which may have come from DecodeJSON.
func EncodeJSON(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return replaceWords(bytes.TrimSpace(out.Bytes()), func(token []byte) string {
		for _, word := range bareWords {
			if string(token) == bareMark+word+`"` {
				return word
			}
		}
		return ""
	}), err
}

// AttributeOf returns a string, a boolean, a number or a slice of such as Python writes it in JSON. So a float has a
// point or an exponent, a float32 is widened first, and bytes are numbers.
func AttributeOf(v any) json.RawMessage {
	switch value := reflect.ValueOf(v); {
	case value.Kind() == reflect.Slice:
		items := make([]json.RawMessage, value.Len())
		for i := range items {
			items[i] = AttributeOf(value.Index(i).Interface())
		}
		v = items
	case value.CanFloat():
		return floatAttribute(value.Float())
	}
	data, _ := json.Marshal(v) // all those types have a JSON form
	return data
}

func floatAttribute(x float64) json.RawMessage {
	switch {
	case math.IsNaN(x):
		return json.RawMessage(bareMark + `NaN"`)
	case math.IsInf(x, 1):
		return json.RawMessage(bareMark + `Infinity"`)
	case math.IsInf(x, -1):
		return json.RawMessage(bareMark + `-Infinity"`)
	}
	text, _ := json.Marshal(x) // it is finite
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text
}

// replaceWords replaces each string, with its quotes, and each run of letters and minus signs, unless with returns "".
func replaceWords(data []byte, with func(token []byte) string) []byte {
	inWord := func(c byte) bool { return c == '-' || 'a' <= c|' ' && c|' ' <= 'z' }
	var out []byte
	copied := 0
	for start, end := 0, 1; start < len(data); start, end = end, end+1 {
		if data[start] == '"' {
			for ; end < len(data) && data[end] != '"'; end++ {
				if data[end] == '\\' {
					end++
				}
			}
			end = min(end+1, len(data))
		} else if !inWord(data[start]) {
			continue
		}
		for data[start] != '"' && end < len(data) && inWord(data[end]) {
			end++
		}
		if replacement := with(data[start:end]); replacement != "" {
			out, copied = append(append(out, data[copied:start]...), replacement...), end
		}
	}
	if copied == 0 {
		return data
	}
	return append(out, data[copied:]...)
}

// Unquoted returns a number, a word or a plain string from DecodeJSON, without any quotes.
func Unquoted(value json.RawMessage) string {
	return strings.Trim(strings.TrimPrefix(string(value), bareMark), `"`)
}

// EqualJSON reports whether two documents differ only in their spacing and the order of their keys.
func EqualJSON(a, b json.RawMessage) bool {
	decode := func(data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		if decoder.UseNumber(); decoder.Decode(&v) != nil {
			return strconv.Quote(string(data))
		}
		return v
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

// Plain returns some attributes as strict JSON can hold them: NaN and the infinities become strings.
func Plain(attributes Attributes) Attributes {
	plain := make(Attributes, len(attributes))
	for name, value := range attributes {
		plain[name] = replaceWords(value, func(token []byte) string {
			if word := Unquoted(token); bytes.HasPrefix(token, []byte(bareMark)) && slices.Contains(bareWords, word) {
				return strconv.Quote(word)
			}
			return ""
		})
	}
	return plain
}

// ElementJSON returns an element as Plain would give it, or nil for a complex one.
func ElementJSON(d chunk.DType, element []byte) json.RawMessage {
	switch d.Kind() {
	case chunk.Complex:
		return nil
	case chunk.Float:
		return Plain(Attributes{"": floatAttribute(convert.From[float64](chunk.Float64, d, element)[0])})[""]
	case chunk.Unsigned:
		return AttributeOf(convert.From[uint64](chunk.Uint64, d, element)[0])
	}
	return AttributeOf(convert.From[int64](chunk.Int64, d, element)[0])
}
