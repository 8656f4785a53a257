// Package cftime reads the units of time of the CF conventions, such as "hours since 1979-01-01", in each of their
// calendars, and converts numbers from one to another without rounding.
package cftime

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// steps are the units that xarray reads, from the longest, each with its other spellings.
var steps = []struct {
	length time.Duration
	names  []string
}{
	{day, []string{"days", "day", "d"}},
	{time.Hour, []string{"hours", "hour", "hrs", "hr", "h"}},
	{time.Minute, []string{"minutes", "minute", "mins", "min"}},
	{time.Second, []string{"seconds", "second", "secs", "sec", "s"}},
	{time.Millisecond, []string{"milliseconds", "millisecond", "millisecs", "millisec", "msecs", "msec", "ms"}},
	{time.Microsecond, []string{"microseconds", "microsecond", "microsecs", "microsec", "usecs", "usec", "us"}},
	{time.Nanosecond, []string{"nanoseconds", "nanosecond", "nsecs", "nsec", "ns"}},
}

// Units say what numbers count: steps from a date, or steps alone for a duration.
type Units struct {
	text  string
	step  time.Duration
	since string // the date as it was written, or empty
	// start is that date, in nanoseconds along a timeline. The calendars of the real world share one.
	start    *big.Int
	timeline string
}

// String returns the units as an attribute has them.
func (u Units) String() string { return u.text }

var sinceWord = regexp.MustCompile(`(?i)\s+since\s+`)

// HasDate reports whether some text is meant as units since a date.
func HasDate(units string) bool { return sinceWord.MatchString(units) }

// Parse reads the attributes "units" and "calendar", of which the second may be empty.
func Parse(units, calendar string) (Units, error) {
	u, parts := Units{text: units, start: new(big.Int)}, sinceWord.Split(strings.TrimSpace(units), 2)
	name, calendar := strings.ToLower(parts[0]), cmp.Or(strings.ToLower(calendar), "standard")
	c, known := calendars[calendar]
	u.step = c.steps[strings.TrimSuffix(name, "s")]
	for _, step := range steps {
		if slices.Contains(step.names, name) {
			u.step = step.length
		}
	}
	switch {
	case u.step == 0:
		return u, fmt.Errorf("%.60q has no unit of time of a fixed length", units)
	case len(parts) == 1:
		return u, nil
	case !known:
		return u, fmt.Errorf("the calendar %.60q is not supported", calendar)
	}
	u.since, u.timeline = parts[1], c.timeline
	if u.start = c.parseDate(u.since); u.start == nil {
		return u, fmt.Errorf("%.60q is not a date in the calendar %s", u.since, calendar)
	}
	return u, nil
}

var datePattern = regexp.MustCompile(`^([+-]?\d{1,6})(?:-(\d\d?)(?:-(\d\d?))?)?` +
	`(?:(?:T|\s+)(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d{0,9})0*)?)?)?)?` +
	`(?:\s*(?:Z|UTC|GMT))?(?:(?:\s*([+-])|\s+)(\d\d?)(?::?(\d\d))?)?$`)

// parseDate returns nil for what is no date.
func (c calendar) parseDate(text string) *big.Int {
	fields := datePattern.FindStringSubmatch(text)
	if fields == nil {
		return nil
	}
	number := func(field int, otherwise string) int {
		n, _ := strconv.Atoi(cmp.Or(fields[field], otherwise)) // the pattern has only short numbers
		return n
	}
	clock := func(hours, minutes int) time.Duration {
		return time.Duration(number(hours, "0"))*time.Hour + time.Duration(number(minutes, "0"))*time.Minute
	}
	days, exists := c.days(number(1, ""), number(2, "1"), number(3, "1"))
	if !exists || number(4, "0") > 23 || number(5, "0") > 59 || number(6, "0") > 59 {
		return nil
	}
	fields[7] = (fields[7] + "000000000")[:9]
	within, zone := clock(4, 5)+time.Duration(number(6, "0"))*time.Second+time.Duration(number(7, "")), clock(9, 10)
	if fields[8] == "-" {
		zone = -zone
	}
	start := new(big.Int).Mul(big.NewInt(days), big.NewInt(int64(day)))
	return start.Add(start, big.NewInt(int64(within-zone)))
}

// Finer returns the units with shorter steps from the same date, from the longest.
func (u Units) Finer() (finer []Units) {
	for _, step := range steps {
		if step.length < u.step {
			other := u
			if other.step, other.text = step.length, step.names[0]; u.since != "" {
				other.text += " since " + u.since
			}
			finer = append(finer, other)
		}
	}
	return finer
}

// Conversion makes (n*Times + Plus) / Over of a number n. The three have no common factor.
type Conversion struct{ Times, Plus, Over *big.Int }

// To returns the conversion to other units.
func (u Units) To(other Units) (Conversion, error) {
	if u.timeline != other.timeline {
		return Conversion{}, fmt.Errorf("%.60q and %.60q are not in one calendar", u, other)
	}
	c := Conversion{big.NewInt(int64(u.step)), new(big.Int).Sub(u.start, other.start), big.NewInt(int64(other.step))}
	factor := new(big.Int).GCD(nil, nil, c.Times, c.Over)
	factor.GCD(nil, nil, factor, c.Plus)
	for _, n := range []*big.Int{c.Times, c.Plus, c.Over} {
		n.Quo(n, factor)
	}
	return c, nil
}

// Apply converts a number in place, and returns it.
func (c Conversion) Apply(n *big.Rat) *big.Rat {
	top := new(big.Int).Mul(n.Num(), c.Times)
	top.Add(top, new(big.Int).Mul(c.Plus, n.Denom()))
	return n.SetFrac(top, new(big.Int).Mul(c.Over, n.Denom()))
}
