package kernel

// Search says what is asked of a sorted table of keys.
type Search string

// The searches. Below and NotAbove give the int64 number of the table's keys that are so to the key, and Member a bool.
const (
	Below    Search = "below"
	NotAbove Search = "not_above"
	Member   Search = "member"
)

// searchBatch is how many keys go down the table together, so that their loads overlap.
const searchBatch = 128

// Ranks writes how many of a table's keys are below each key, or for NotAbove and Member, not above it. The table is
// not empty.
func (s Search) Ranks(ranks, keys, table []int64) {
	for at := 0; at < len(keys); at += searchBatch {
		some := keys[at:min(at+searchBatch, len(keys))]
		found := ranks[at:][:len(some)]
		clear(found)
		for left := int64(len(table)); left > 0; {
			step := max(left/2, 1)
			if s == Below {
				passBelow(found, some, table[step-1:], step)
			} else {
				passNotAbove(found, some, table[step-1:], step)
			}
			left -= step
		}
	}
}

func passBelow(ranks, keys, table []int64, step int64) {
	for i, key := range keys[:len(ranks)] {
		var passed int64
		if table[ranks[i]] < key {
			passed = step
		}
		ranks[i] += passed
	}
}

func passNotAbove(ranks, keys, table []int64, step int64) {
	for i, key := range keys[:len(ranks)] {
		var passed int64
		if table[ranks[i]] <= key {
			passed = step
		}
		ranks[i] += passed
	}
}

// Members writes whether each key is in a sorted table, which is not empty.
func Members(members []bool, keys, table []int64) {
	var ranks [searchBatch]int64
	for at := 0; at < len(keys); at += searchBatch {
		some := keys[at:min(at+searchBatch, len(keys))]
		Member.Ranks(ranks[:], some, table)
		for i, key := range some {
			members[at+i] = table[max(ranks[i]-1, 0)] == key
		}
	}
}
