package datasource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"glovebox/internal/store"
)

// sqlite reads a SQLite file, and only ever inside a sandbox.
type sqlite struct {
	*source
	path string
}

// SQLitePath returns the file that a URL such as sqlite:shop.db or sqlite:///srv/shop.db names.
func SQLitePath(url string) (path string, ok bool) {
	path, ok = strings.CutPrefix(url, "sqlite:")
	return strings.TrimPrefix(path, "//"), ok
}

func (*sqlite) kind() string { return "sqlite" }

func (*sqlite) dialect() dialect {
	return dialect{
		// In double quotes, the name of a column that has been dropped would be taken for a string.
		quote: backQuote, likeEscape: ` ESCAPE '\'`, operands: sqliteOperands,
		exact: "CAST({} AS TEXT) COLLATE BINARY", exactLike: "{} GLOB", pattern: likeAsGlob,
		// The task applies these only to a column whose values are all as declared.
		narrowing: func(c Column, _ []any) (sides, bool) {
			if c.holds.isMoment() {
				return sides{column: "replace({}, 'T', ' ') || substr('" + template(time.Time{}.Format(wallClock)) + "', length({}) + 1)"}, true
			}
			return sides{}, true
		},
		childKey: sqliteChildKey,
	}
}

// sqliteChildKey compares a key as SQLite enforces it: in its target's type and collation.
func sqliteChildKey(c, target Column) template {
	key := template("{} COLLATE " + cmp.Or(target.collation, "BINARY"))
	if c.holds != target.holds && !target.holds.isNumber() {
		// The plus takes away the column's own type, under which 7 would lead to '007' too. It also rules out an index.
		return "+" + key
	}
	return key
}

// sqliteOperands compares by meaning where SQLite would compare by how a value happens to be stored.
func sqliteOperands(f filter, arguments []any) sides {
	// To SQLite, text such as '' or 'n/a' is greater than every number. As NULL, it meets no rule.
	const number = "CASE WHEN {} = CAST({} AS NUMERIC) THEN CAST({} AS NUMERIC) END"
	const instant = "instant({})" // a function of the task's
	switch f.column.holds {
	case kindDate, kindDatetime:
		return sides{instant, instant}
	case kindTime:
		const clock = "strftime('%H:%M:%f', {})" // alone, this would take a number for a day
		return sides{"CASE WHEN {} GLOB '[0-9][0-9]:*' THEN " + clock + " END", clock}
	case kindBoolean:
		return sides{column: "CASE lower({}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN '0' THEN 0 WHEN '1' THEN 1 END"}
	case kindInteger, kindFloat, kindDecimal:
		if f.op != "=" && f.op != "IN" { // these are right as they are, and can use an index
			return sides{column: number}
		}
	case kindAny:
		text, _ := arguments[0].(string)
		if _, isTime := parseMoment(text, time.UTC, time.UTC); f.orders() && isTime {
			return sides{instant, instant}
		} else if f.orders() && isNumber(text) {
			return sides{number, "CAST({} AS NUMERIC)"}
		}
		return sides{column: "CAST({} AS TEXT)"}
	default:
	}
	return sides{}
}

// likeAsGlob respells a pattern for GLOB, which unlike SQLite's LIKE tells cases apart.
var likeAsGlob = strings.NewReplacer(
	`\%`, "%", `\_`, "_", `\\`, `\`, `\`, "", "%", "*", "_", "?", "*", "[*]", "?", "[?]", "[", "[[]",
).Replace

func (s *sqlite) validity() (validity, error) {
	path := s.realPath()
	return fileValidity(path, path+"-wal"), s.requireFiles(path)
}

// realPath is where SQLite keeps a database's other files.
func (s *sqlite) realPath() string {
	if path, err := filepath.EvalSymlinks(s.path); err == nil {
		return path
	}
	return s.path
}

func (s *sqlite) isCheap(t Table) bool {
	return !t.derived && s.areSmall(s.realPath(), s.realPath()+"-wal")
}

func (s *sqlite) list(ctx context.Context, o store.Owner) (catalog, error) {
	var listing []struct {
		Name    string
		Derived bool
		Columns []struct {
			field
			PrimaryKey bool `json:"primary_key"`
			NotNull    bool `json:"not_null"`
			Collation  string
		}
		Keys []struct {
			Parent           string
			Columns, Targets []string
		}
	}
	err := s.read(map[string]any{"action": "tables"}, func(j job) error { return s.ask(ctx, o, j, s.forOwnWork(), &listing) })
	tables := make([]Table, len(listing))
	for i, listed := range listing {
		t := &tables[i]
		*t = localTable(listed.Name)
		t.derived = listed.Derived
		for _, c := range listed.Columns {
			column := Column{
				Name: c.Name, Type: string(c.Kind), PrimaryKey: c.PrimaryKey,
				spelling: spell(c.Name), holds: c.Kind, traits: c.traits, notNull: c.NotNull,
			}
			if isText := c.Kind == kindString || c.Kind == kindAny; isText && c.Collation == "NOCASE" {
				column.collation, column.traits.Fold = c.Collation, foldCase
			} else if isText && c.Collation == "RTRIM" {
				column.collation, column.traits.Pad = c.Collation, true
			}
			t.Columns = append(t.Columns, column)
		}
		for _, key := range listed.Keys {
			t.keys = append(t.keys, foreignKey{columns: key.Columns, parent: tableID{localSchema, key.Parent}, targets: key.Targets})
		}
	}
	return catalog{tables: tables, zone: s.localZone()}, err
}

func (s *sqlite) sample(ctx context.Context, o store.Owner, selections []selection, size sampleSize) (samples []sample, err error) {
	params := map[string]any{"action": "sample", "selections": selections, "size": size}
	err = s.read(params, func(j job) error { return s.ask(ctx, o, j, s.forOwnWork(), &samples) })
	return samples, err
}

// surveys spare the task a pass over each column that it has seen before. Only it reads them.
type surveys map[string]json.RawMessage

// fewRows is a limit under which the rows that are read choose their columns' types alone.
const fewRows = 10_000

func (s *sqlite) copy(ctx context.Context, o store.Owner, by selector, t Table, n need) (made snapshot, err error) {
	tested := []string{}
	for _, c := range n.conditions {
		tested = append(tested, c.column.Name)
	}
	for _, key := range n.order {
		tested = append(tested, key.column.Name)
	}
	params := map[string]any{"action": "copy", "tested": tested, "typing": nil, "surveys": t.surveys}
	whole := len(tested) > 0 || n.limit == 0 || n.limit > fewRows
	if params["selection"], err = by.selection(t, n); err == nil && whole {
		params["typing"], err = by.selection(t, need{columns: n.columns})
	}
	if err != nil {
		return made, err
	}
	err = s.read(params, func(j job) error {
		made, err = s.produceCopy(ctx, o, j, n)
		params["surveys"] = surveys{} // another attempt is on a file that has changed
		return err
	})
	if !whole {
		made.surveys = nil
	}
	return made, err
}

// read tries again if the files changed under a read that failed: a log comes
// and goes with the connections of whoever is writing.
func (s *sqlite) read(params map[string]any, run func(job) error) error {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		before, _ := s.validity() // a missing file fails the read too
		err := s.readOnce(params, run)
		if after, _ := s.validity(); err == nil || errors.Is(err, errTooManyBytes) || after == before || attempt == attempts {
			return err
		}
	}
}

// readOnce offers the database to a task, with the files that hold its latest transactions.
func (s *sqlite) readOnce(params map[string]any, run func(job) error) error {
	params["zone"] = s.localZone().name
	j := job{task: "sqlite_source", params: params, inputs: map[string]string{}}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		path, release, err := s.readable(s.realPath() + suffix)
		if suffix != "" && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return s.unreadable(err)
		}
		defer release()
		j.inputs["database"+suffix] = path
	}
	return s.discreetly(run(j))
}

// readable returns a file with path's content that a guest can open, though it may be another user.
func (s *sqlite) readable(path string) (readable string, release func(), err error) {
	original, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return "", nil, err
	}
	if info.Mode()&0o004 != 0 {
		readable, err = filepath.Abs(path)
		return readable, func() {}, err
	}
	duplicate, err := s.store.Stage()
	if err != nil {
		return "", nil, err
	}
	if _, err := io.Copy(duplicate, original); err != nil {
		duplicate.Discard()
		return "", nil, err
	}
	return duplicate.Name(), duplicate.Discard, nil
}
