package datasource

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // an image may have no zones of its own
)

// A zone is where a source's days begin and end. The zero zone is one that was not set.
type zone struct {
	name     string // as Arrow takes it: an IANA name, or an offset such as +05:30
	location *time.Location
	// unnamed says that only the server knows the zone's rules, as with MySQL's SYSTEM. Its instants
	// then travel as its clocks show them, and name is only the offset at present.
	unnamed bool
	// sessionInUTC says that the server doesn't know the zone, and takes instants in UTC.
	sessionInUTC bool
}

var utc = zone{name: "UTC", location: time.UTC}

func parseZone(name string) (zone, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return fixedZone(offset), nil
	}
	if slices.Contains([]string{"UTC", "UCT", "GMT", "UNIVERSAL", "ZULU"}, strings.TrimPrefix(strings.ToUpper(name), "ETC/")) {
		return utc, nil
	}
	// LoadLocation would also take this host's own zone, and files that only this host has.
	name = strings.TrimPrefix(name, "posix/")
	if location, err := time.LoadLocation(name); err == nil && name != "Local" && name != "" && name[0] >= 'A' && name[0] <= 'Z' {
		return zone{name: name, location: location}, nil
	}
	return zone{}, fmt.Errorf("%.60q is no time zone: write a name such as America/New_York, or an offset such as +05:30", name)
}

func fixedZone(offset int) zone {
	if offset == 0 {
		return utc
	}
	location := time.FixedZone("", offset)
	return zone{name: time.Unix(0, 0).In(location).Format("-07:00"), location: location}
}

// serverZone is the zone that a server calls name, and whose offset is now so many seconds.
func serverZone(name string, offset int) zone {
	z, err := parseZone(name)
	if err != nil {
		z = fixedZone(offset)
		z.unnamed = true
	}
	return z
}

func (z zone) isOffset() bool {
	return strings.HasPrefix(z.name, "+") || strings.HasPrefix(z.name, "-")
}

// carries is the kind in which a server's column of kind k travels.
func (z zone) carries(k kind) kind {
	if k == kindInstant && z.unnamed {
		return kindDatetime
	}
	return k
}

// changes returns the instants, between two others, at which the zone's offset changes.
func (z zone) changes(from, to time.Time) []time.Time {
	var found []time.Time
	for at := from.In(z.location); ; {
		_, end := at.ZoneBounds()
		if !end.After(at) || end.After(to) {
			return found
		}
		found, at = append(found, end), end
	}
}
