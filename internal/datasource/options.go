// Package datasource gives a model SQL over files, SQLite, PostgreSQL and MySQL,
// under roles that hold by construction: the model's SQL never runs where
// forbidden data is.
//
// A query takes one of two routes. On a snapshot, trusted code copies the rows
// and columns that the role permits and the query needs, and the query runs on
// that copy in a sandbox. Live, it goes to a database server, whose grants are the boundary.
package datasource

import (
	"cmp"
	"log/slog"
	"time"

	"glovebox/internal/ingest"
)

// Options configure a Service. With none, it offers SQL over frames alone.
type Options struct {
	Sources map[string]Source
	Roles   map[string]Role
	Logger  *slog.Logger
}

// Source is where data is. It has either a URL or Files.
type Source struct {
	URL         string // sqlite:PATH, postgres://… or mysql://…
	Files       []string
	FileOptions ingest.Options

	Description string
	// Descriptions are keyed by "table" or "table.column", and replace the database's comments.
	Descriptions map[string]string
	// Relations are foreign keys that the source doesn't declare, from "table.column" to
	// "table.column". Commas part the columns of a composite key.
	Relations map[string]string
	// TimeZone is an IANA name or an offset, in place of the database's own zone.
	TimeZone string
	// AcceptPrivilegedLogin lets a model's SQL run as a superuser or with access to the server's files.
	AcceptPrivilegedLogin bool
	Limits
}

// Limits bound the use of one source. Zero values are the defaults.
type Limits struct {
	// Freshness is the greatest age of anything cached from a database server.
	// What is cached from files lasts until they change.
	Freshness time.Duration
	Timeout   time.Duration // for a query, and for each read from a database server
	MaxRows   int64         // in a result
	MaxMB     int64         // in a result, and in the compressed copy of each table
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Freshness: cmp.Or(l.Freshness, 5*time.Minute),
		Timeout:   cmp.Or(l.Timeout, 30*time.Second),
		MaxRows:   cmp.Or(l.MaxRows, 1_000_000),
		MaxMB:     cmp.Or(l.MaxMB, 256),
	}
}

// forOwnWork is for tasks that run no model's SQL, which a short timeout isn't meant for.
func (l Limits) forOwnWork() Limits {
	l.Timeout = max(l.Timeout, 2*time.Minute)
	return l
}

func (l Limits) maxBytes() int64 { return l.MaxMB << 20 }

// memoryMB leaves a task room for its input, its output and the work between.
func (l Limits) memoryMB() int { return 1024 + 4*int(l.MaxMB) }

// Role is what someone may see. What is not allowed is denied, and deny wins.
type Role struct {
	Allow, Deny []string // datasource[.schema].table.column, with * as a wildcard
	Rows        []RowRule
	// Unfiltered are tables, as datasource[.schema].table, that rules on other tables don't reach.
	Unfiltered []string
	// Logins maps a datasource to the URL under which this role uses it live.
	Logins map[string]string
}

// RowRule keeps the rows in which a column compares as Op says with a variable
// or a fixed value. The rules on one table must all hold.
type RowRule struct {
	Column   string
	Op       string
	Variable string
	Value    any
}
