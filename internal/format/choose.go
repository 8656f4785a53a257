package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/lang"
)

// Entry describes one of the things in a file that holds several.
type Entry struct {
	Key   string      `json:"key"`
	DType chunk.DType `json:"dtype,omitempty"`
	Shape chunk.Shape `json:"shape"`
	Error string      `json:"error,omitempty"` // why it cannot be read
}

// Choice says that a file holds several tensors, and none was picked.
type Choice struct{ Entries []Entry }

func (c *Choice) Error() string {
	keys := make([]string, len(c.Entries))
	for i, entry := range c.Entries {
		keys[i] = entry.Key
	}
	return "it holds several tensors, so pick one as PATH:KEY from " + listKeys(keys)
}

func listKeys(keys []string) string {
	const most = 20
	text := strings.Trim(fmt.Sprintf("%.200q", keys[:min(len(keys), most)]), "[]")
	if len(keys) > most {
		text += fmt.Sprintf(" and %d more, which submit info lists", len(keys)-most)
	}
	return text
}

// Choose opens the one of some keys that is asked for, or with none asked for the only one that can be read. The
// sources share their file, so those that are not returned need no closing.
func Choose(key string, keys []string, open func(i int) (Source, error)) (Source, error) {
	if i := slices.Index(keys, key); i >= 0 && key != "" {
		if slices.Contains(keys[i+1:], key) {
			return nil, fmt.Errorf("it has the key %q twice", key)
		}
		return open(i)
	} else if key != "" {
		return nil, fmt.Errorf("it has no key %q, only %s%s", key, listKeys(keys), lang.Suggest(key, keys))
	} else if len(keys) == 0 {
		return nil, errors.New("it holds no tensor")
	} else if len(keys) == 1 {
		return open(0)
	}
	choice, readable := &Choice{}, []int{}
	for i, key := range keys {
		entry := Entry{Key: key}
		source, err := open(i)
		if err == nil {
			entry.DType, entry.Shape = source.Layout().DType, source.Layout().Shape
		} else {
			entry.Error = err.Error()
		}
		if choice.Entries = append(choice.Entries, entry); !errors.Is(err, ErrNotNumbers) {
			readable = append(readable, i) // even with an error, it may be the one that is meant
		}
	}
	if len(readable) == 1 {
		return open(readable[0])
	}
	return nil, choice
}

// ErrNotNumbers ends the error for a key that is plainly no tensor.
var ErrNotNumbers = errors.New("not numbers")
