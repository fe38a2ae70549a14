package datasource

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
	// In double quotes, the name of a column that has been dropped would be taken for a string.
	return dialect{quote: backQuote, likeEscape: ` ESCAPE '\'`, operands: sqliteOperands}
}

// sqliteOperands compares by meaning where SQLite would compare by how a value happens to be stored.
func sqliteOperands(f filter, arguments []any) (left, right string) {
	// To SQLite, text such as '' or 'n/a' is greater than every number. As NULL, it meets no rule.
	const number = "CASE WHEN _ = CAST(_ AS NUMERIC) THEN CAST(_ AS NUMERIC) END"
	switch f.column.holds {
	case kindDate, kindDatetime:
		return "julianday(_)", "julianday(_)"
	case kindBoolean:
		return "CASE lower(_) WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN '0' THEN 0 WHEN '1' THEN 1 END", "_"
	case kindInteger, kindFloat, kindDecimal:
		if f.op != "=" && f.op != "IN" { // these are right as they are, and can use an index
			return number, "_"
		}
	case kindAny:
		if text, _ := arguments[0].(string); f.orders() && isNumber(text) {
			return number, "CAST(_ AS NUMERIC)"
		}
		return "CAST(_ AS TEXT)", "_"
	default:
	}
	return "_", "_"
}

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

func (s *sqlite) tables(ctx context.Context, o store.Owner) ([]Table, error) {
	var listing []struct {
		Name    string
		Derived bool
		Columns []struct {
			field
			PrimaryKey bool `json:"primary_key"`
			Target     [2]string
		}
	}
	err := s.read(map[string]any{"action": "tables"}, func(j job) error { return s.ask(ctx, o, j, s.forOwnWork(), &listing) })
	tables := make([]Table, len(listing))
	for i, listed := range listing {
		tables[i] = localTable(listed.Name)
		tables[i].derived = listed.Derived
		for _, c := range listed.Columns {
			tables[i].Columns = append(tables[i].Columns, Column{
				Name: c.Name, Type: string(c.Kind), PrimaryKey: c.PrimaryKey,
				spelling: spell(c.Name), holds: c.Kind, scale: c.Scale, target: columnID{tableID{localSchema, c.Target[0]}, c.Target[1]},
			})
		}
	}
	return tables, err
}

func (s *sqlite) sample(ctx context.Context, o store.Owner, selections []selection, size sampleSize) (samples []sample, err error) {
	params := map[string]any{"action": "sample", "selections": selections, "size": size}
	err = s.read(params, func(j job) error { return s.ask(ctx, o, j, s.forOwnWork(), &samples) })
	return samples, err
}

func (s *sqlite) copy(ctx context.Context, o store.Owner, selected selection) (path string, err error) {
	err = s.read(map[string]any{"action": "copy", "selection": selected}, func(j job) error {
		path, err = pathOf(s.produce(ctx, o, j, s.forOwnWork()))
		return err
	})
	return path, err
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
