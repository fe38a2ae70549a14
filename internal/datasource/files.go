package datasource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

// localSchema is the one schema of SQLite, files and frames.
const localSchema = "main"

// files reads the files that people save, each sheet as a table.
type files struct {
	*source
	imported cache[[]sheet]
}

// A sheet is a table of a file, as an Arrow file.
type sheet struct {
	ingest.Table
	warnings []string
}

func newFiles(src *source) *files {
	return &files{source: src, imported: cache[[]sheet]{budget: 1, discard: discardSheets}}
}

func discardSheets(sheets []sheet) {
	for _, s := range sheets {
		s.Data.Discard()
	}
}

func (*files) kind() string     { return "files" }
func (*files) dialect() dialect { return duckDB() }

func duckDB() dialect { return dialect{quote: doubleQuote, likeEscape: ` ESCAPE '\'`} }

func (f *files) validity() (validity, error) {
	return fileValidity(f.Files...), f.requireFiles(f.Files...)
}

// use calls work with the files as they are now.
func (f *files) use(ctx context.Context, o store.Owner, work func([]sheet) error) error {
	valid, err := f.validity()
	if err != nil {
		return err
	}
	sheets, release, err := f.imported.acquire(ctx, "", valid, func() ([]sheet, error) { return f.importAll(ctx, o) })
	if err != nil {
		return err
	}
	defer release()
	return f.discreetly(work(sheets))
}

func (f *files) importAll(ctx context.Context, o store.Owner) ([]sheet, error) {
	var sheets []sheet
	for _, path := range f.Files {
		conversion, err := ingest.New(f.engine, f.store).ConvertFile(ctx, o, path, f.FileOptions)
		if err != nil {
			discardSheets(sheets)
			return nil, f.discreetly(fmt.Errorf("%s: %w", filepath.Base(path), err))
		}
		for _, t := range conversion.Tables {
			sheets = append(sheets, sheet{t, conversion.Warnings})
		}
		for _, warning := range conversion.Warnings {
			f.log.Warn(warning, "file", path)
		}
	}
	for i, s := range sheets {
		if _, taken := findSheet(sheets[:i], s.Name); taken {
			discardSheets(sheets)
			return nil, f.unreadable(fmt.Errorf("two files would both be the table %s: rename one", s.Name))
		}
	}
	return sheets, nil
}

func findSheet(sheets []sheet, name string) (sheet, bool) {
	for _, s := range sheets {
		if strings.EqualFold(s.Name, name) {
			return s, true
		}
	}
	return sheet{}, false
}

func (f *files) tables(ctx context.Context, o store.Owner) (tables []Table, err error) {
	err = f.use(ctx, o, func(sheets []sheet) error {
		for _, s := range sheets {
			t := frameTable(s.Name, s.Frame)
			t.Description, t.warnings = "", s.warnings
			tables = append(tables, t)
		}
		return nil
	})
	return tables, err
}

func (f *files) sample(ctx context.Context, o store.Owner, selections []selection, size sampleSize) (samples []sample, err error) {
	err = f.use(ctx, o, func(sheets []sheet) error {
		paths := make([]string, len(selections))
		for i, selected := range selections {
			s, ok := findSheet(sheets, selected.Table)
			if !ok {
				return f.unreadable(errChanged)
			}
			paths[i] = s.Data.Name()
		}
		samples, err = f.sampleArrow(ctx, o, selections, paths, size, f.forOwnWork())
		return err
	})
	return samples, err
}

var errChanged = errors.New("a file changed while it was being read")

func (f *files) copy(ctx context.Context, o store.Owner, selected selection) (path string, err error) {
	err = f.use(ctx, o, func(sheets []sheet) error {
		s, ok := findSheet(sheets, selected.Table)
		if !ok {
			return f.unreadable(errChanged)
		}
		sameName := func(f field, c store.Column) bool { return f.Name == c.Name }
		if !selected.filtered && slices.EqualFunc(selected.Fields, s.Frame.Columns, sameName) {
			path = s.Data.Name() + store.NewID("-") // nothing is hidden, so nothing needs copying
			return os.Link(s.Data.Name(), path)
		}
		path, err = pathOf(f.produce(ctx, o, job{
			task:   "arrow_source",
			params: map[string]any{"action": "copy", "selection": selected},
			inputs: map[string]string{"0": s.Data.Name()},
		}, f.forOwnWork()))
		return err
	})
	return path, err
}

// sampleArrow samples each selection from the Arrow file at the same place in paths.
func (b sandboxes) sampleArrow(ctx context.Context, o store.Owner, selections []selection, paths []string, size sampleSize, l Limits) (samples []sample, err error) {
	j := job{
		task:   "arrow_source",
		params: map[string]any{"action": "sample", "selections": selections, "size": size},
		inputs: map[string]string{},
	}
	for i, path := range paths {
		j.inputs[strconv.Itoa(i)] = path
	}
	err = b.ask(ctx, o, j, l, &samples)
	return samples, err
}

func localTable(name string) Table {
	return Table{Name: spell(name), tableID: tableID{localSchema, name}}
}

func frameTable(name string, frame store.Frame) Table {
	t := localTable(name)
	t.Description, t.Rows = frame.Description, &frame.Rows
	for _, c := range frame.Columns {
		holds := kind(c.Type)
		if c.Type == "category" || c.Type == "period" || c.Type == "interval" {
			holds = kindString
		}
		t.Columns = append(t.Columns, Column{Name: c.Name, Type: c.Type, spelling: spell(c.Name), holds: holds})
	}
	return t
}
