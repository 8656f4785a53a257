package cli

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"outcore/internal/cluster/worker"
)

// Cards is the value of --gpu. Its methods make it a pflag.Value.
type Cards []int

// Set reads "all", or numbers with commas.
func (c *Cards) Set(text string) error {
	if *c = nil; text == "all" {
		*c = Cards{worker.AllCards}
		return nil
	}
	for word := range strings.SplitSeq(text, ",") {
		number, err := strconv.ParseUint(strings.TrimSpace(word), 10, 16)
		if err != nil || slices.Contains(*c, int(number)) {
			return errors.New("give all, or the numbers of different cards with commas")
		}
		*c = append(*c, int(number))
	}
	return nil
}

func (c *Cards) String() string {
	var words []string
	for _, number := range *c {
		if number == worker.AllCards {
			return "all"
		}
		words = append(words, strconv.Itoa(number))
	}
	return cmp.Or(strings.Join(words, ","), "0")
}

// Type names the value in the help.
func (*Cards) Type() string { return "cards" }
