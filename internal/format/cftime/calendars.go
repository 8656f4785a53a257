package cftime

import "time"

// calendar numbers the days along a timeline.
type calendar struct {
	timeline string
	days     func(year, month, day int) (number int64, exists bool)
	// steps are the units that have a fixed length only in this calendar.
	steps map[string]time.Duration
}

var (
	commonYear = [12]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	leapYear   = [12]int{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

	noLeap   = calendar{"noleap", everyYear(commonYear), map[string]time.Duration{"common_year": 365 * day}}
	allLeap  = calendar{timeline: "all_leap", days: everyYear(leapYear)}
	standard = calendar{timeline: "real", days: mixedDays}
)

// calendars lacks "utc", whose leap seconds take a table, and "none".
var calendars = map[string]calendar{
	"standard": standard, "gregorian": standard,
	"proleptic_gregorian": {timeline: "real", days: gregorianDays},
	"julian":              {timeline: "real", days: julianDays},
	"tai":                 {timeline: "tai", days: gregorianDays},
	"noleap":              noLeap, "365_day": noLeap,
	"all_leap": allLeap, "366_day": allLeap,
	"360_day": {"360_day", everyYear([12]int{30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30}), map[string]time.Duration{"month": 30 * day}},
}

// dayOfYear counts from 0.
func dayOfYear(months [12]int, month, day int) (number int64, exists bool) {
	if month < 1 || month > 12 || day < 1 || day > months[month-1] {
		return 0, false
	}
	for _, length := range months[:month-1] {
		day += length
	}
	return int64(day - 1), true
}

// everyYear numbers the days of years that are all alike.
func everyYear(months [12]int) func(year, month, day int) (int64, bool) {
	last, _ := dayOfYear(months, 12, months[11])
	return func(year, month, day int) (int64, bool) {
		number, exists := dayOfYear(months, month, day)
		return int64(year)*(last+1) + number, exists
	}
}

// gregorianDays counts from 1970-01-01, as all the calendars of the real world do here.
func gregorianDays(year, month, day int) (int64, bool) {
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / (24 * 60 * 60), int(date.Month()) == month && date.Day() == day
}

func julianDays(year, month, day int) (int64, bool) {
	const firstOfYearZero = -719530
	if year < 0 { // 1 BC is written -1
		year++
	}
	months := commonYear
	if year&3 == 0 {
		months = leapYear
	}
	number, exists := dayOfYear(months, month, day)
	return firstOfYearZero + int64(year)*365 + int64(year+3)>>2 + number, exists
}

// mixedDays is Julian up to 1582-10-04, and Gregorian from the next day, which is 1582-10-15.
func mixedDays(year, month, day int) (int64, bool) {
	switch date := year*10000 + month*100 + day; {
	case date <= 15821004:
		return julianDays(year, month, day)
	case date < 15821015:
		return 0, false
	}
	return gregorianDays(year, month, day)
}
