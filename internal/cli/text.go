package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText returns a text file of at most limit bytes as UTF-8, whatever byte order mark it has. "-" is standard input.
func ReadText(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is longer than the limit of %d KiB", path, limit>>10)
	}
	return text, err
}
