package result

import (
	"math/big"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/currency"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// notation is a way to write sizes as text.
type notation struct {
	name string
	// read returns nil for text that is written in another way. Only sizes of
	// one unit can be compared.
	read func(text string) (size *big.Rat, unit string)
	// inDoubt, if set, says that the next notation may read the same text
	// differently, and reports whether that reading is as likely.
	inDoubt func(text, unit string) bool
}

// anyUnit marks a size that compares with those of every unit.
const anyUnit = "*"

// Of notations that read as many values, the first is taken.
var notations = []notation{
	{"numbers", amountWith(".", ","), func(text, unit string) bool { return unit != "" && strings.Contains(text, ".") }},
	{"numbers", amountWith(",", "."), nil},
	{"times", timeWith("1/2/2006", "1-2-2006", "1/2/06"), func(string, string) bool { return true }},
	{"times", timeWith("2/1/2006", "2-1-2006", "2/1/06"), nil},
	{"durations", readDuration, nil},
}

// size reads a value. A JSON number means the same in every notation of numbers.
func (n *notation) size(v jsontext.Value) (*big.Rat, string) {
	const longest = 1000
	switch {
	case len(v) > longest:
	case v[0] == '"' && strings.ContainsAny(string(v), "0123456789"):
		return n.read(strings.TrimSpace(jsonptr.Text(v)))
	case v.Kind() == '0' && n.name == "numbers":
		return exact(string(v)), ""
	}
	return nil, ""
}

// exact returns nil for an exponent that would be costly to work out.
func exact(digits string) *big.Rat {
	if i := strings.IndexAny(digits, "eE"); i >= 0 && len(digits)-i > len("e+308") {
		return nil
	}
	size, _ := new(big.Rat).SetString(digits)
	return size
}

// amountWith reads such amounts as "-$8,997.50", "(12.00)", "EUR 5" and "1 200 kg".
func amountWith(point, comma string) func(string) (*big.Rat, string) {
	const space = `\x{20}\x{a0}\x{202f}`
	group := `[` + comma + space + `'’]`
	pattern := lazy.Regexp(`^([-−+(]?)([A-Z]{0,3}\p{Sc}|[A-Z]{3})?[` + space + `]?([-−]?)` +
		`([1-9]\d{0,2}(?:` + group + `\d{2,3})*` + group + `\d{3}|\d*)(?:[` + point + `](\d+))?([eE][-+]?\d+)?` +
		`[` + space + `]?([\pL\p{Sc}%°/]{0,10}(?: ago)?)\)?$`)
	return func(text string) (*big.Rat, string) {
		m := pattern().FindStringSubmatch(text)
		if m == nil || m[4]+m[5] == "" || !isCurrency(m[2]) {
			return nil, ""
		}
		size := exact("0" + strings.Join(digitRuns().FindAllString(m[4], -1), "") + "." + m[5] + "0" + m[6])
		if size != nil && strings.ContainsAny(m[1]+m[3], "-−(") != strings.HasSuffix(m[7], " ago") {
			size.Neg(size)
		}
		unit := m[2] + strings.TrimSuffix(m[7], " ago")
		if len(unit) > 3 {
			unit = strings.TrimSuffix(unit, "s") // "1 day" and "2 days"
		}
		return size, unit
	}
}

// isCurrency tells the start of "USD 120" from that of an id such as "ORD-120".
func isCurrency(prefix string) bool {
	if len(prefix) != 3 || prefix[2] < 'A' || prefix[2] > 'Z' {
		return true
	}
	_, err := currency.ParseISO(prefix)
	return err == nil
}

var (
	// timePattern splits a time into its date, its clock and its zone, and the
	// year that Unix tools write last.
	timePattern = lazy.Regexp(`^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(.*?)` +
		`(?:(?:^|T|,? (?:at )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AaPp][Mm])?( \d{4})?` +
		` ?(?:(?:GMT|UTC)?([-+]\d\d)(?::?(\d\d))?)? ?([A-Z]{1,5})?( \d{4})?)?$`)
	dateLayouts = []string{"2006-1-2", "2006/1/2", "2006-01", "2.1.2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2006", "January 2006", ""}
)

// timeWith reads times whose dates have a usual layout or one of these. The unit
// is the zone, unless the offset is known.
func timeWith(layouts ...string) func(string) (*big.Rat, string) {
	layouts = append(dateLayouts[:len(dateLayouts):len(dateLayouts)], layouts...)
	return func(text string) (*big.Rat, string) {
		m := timePattern().FindStringSubmatch(text)
		if m == nil {
			return nil, ""
		}
		date, clock, half, hours, minutes, zone := m[1]+m[4]+m[8], m[2], strings.ToUpper(m[3]), m[5], m[6], m[7]
		rest, restLayout, unit := "", "", anyUnit
		if clock != "" {
			rest, restLayout = " "+clock+half, " 15:04"
			if half != "" {
				restLayout = " 3:04"
			}
			restLayout += strings.Repeat(":05", strings.Count(clock, ":")-1) + "PM"[:len(half)]
			unit = strings.TrimSpace("local time " + zone)
		}
		if hours != "" || zone == "Z" || zone == "UTC" || zone == "GMT" {
			unit = "time with an offset"
		}
		if hours != "" {
			rest, restLayout = rest+" "+hours+minutes, restLayout+" -0700"[:4+len(minutes)]
		}
		if date == "" && half == "" && hours == "" {
			return nil, "" // "59:00" is read as a duration
		}
		for _, layout := range layouts {
			if t, err := time.Parse(layout+restLayout, date+rest); err == nil {
				size := big.NewRat(int64(t.Nanosecond()), 1e9)
				return size.Add(size, big.NewRat(t.Unix(), 1)), unit
			}
		}
		return nil, ""
	}
}

var clockPattern = lazy.Regexp(`^(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$`)

// readDuration reads "1h 30m", "250ms", "59:00" and "1:02:03".
func readDuration(text string) (*big.Rat, string) {
	d, err := time.ParseDuration(clockPattern().ReplaceAllString(strings.ReplaceAll(text, " ", ""), "0${1}h${2}m${3}s"))
	if err != nil {
		return nil, ""
	}
	return big.NewRat(int64(d), 1), anyUnit
}
