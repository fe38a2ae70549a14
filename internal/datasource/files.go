package datasource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"glovebox/internal/fault"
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
type sheet = ingest.Table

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
		sheets = append(sheets, conversion.Tables...)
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

// askAboutFiles returns the importer's question, if a file can be read in several ways. Only the operator
// can answer it. Any other fault of a file is logged, and may be mended while the server runs.
func (src *source) askAboutFiles(ctx context.Context) error {
	if f, ok := src.reader.(*files); ok {
		if _, err := f.list(ctx, store.Owner{}); fault.ChoicesOf(revealed(err)) != nil {
			return err
		}
	}
	return nil
}

func findSheet(sheets []sheet, name string) (sheet, bool) {
	for _, s := range sheets {
		if strings.EqualFold(s.Name, name) {
			return s, true
		}
	}
	return sheet{}, false
}

// isCheap is true of a table that the role sees whole, since its copy is a link.
func (f *files) isCheap(t Table) bool { return !t.partial || f.areSmall(f.Files...) }

func (f *files) list(ctx context.Context, o store.Owner) (catalog, error) {
	c := catalog{zone: f.localZone()}
	err := f.use(ctx, o, func(sheets []sheet) error {
		for _, s := range sheets {
			t := frameTable(s.Name, s.Frame)
			t.Description, t.notesUnderRole = "", s.NotesUnderRole
			c.tables = append(c.tables, t)
		}
		return nil
	})
	return c, err
}

// paths returns the files of the tables that selections read, by the tables' names.
func (f *files) paths(sheets []sheet, selections ...selection) (map[string]string, error) {
	paths := map[string]string{}
	for _, selected := range selections {
		for _, name := range selected.tables {
			s, ok := findSheet(sheets, name)
			if !ok {
				return nil, f.unreadable(errors.New("a file changed while it was being read"))
			}
			paths[name] = s.Data.Name()
		}
	}
	return paths, nil
}

func (f *files) sample(ctx context.Context, o store.Owner, selections []selection, size sampleSize) (samples []sample, err error) {
	err = f.use(ctx, o, func(sheets []sheet) error {
		paths, err := f.paths(sheets, selections...)
		if err != nil {
			return err
		}
		return f.ask(ctx, o, samplingJob(paths, f.localZone(), selections, size), f.forOwnWork(), &samples)
	})
	return samples, err
}

func (f *files) copy(ctx context.Context, o store.Owner, by selector, t Table, n need) (made snapshot, err error) {
	selected, err := by.selection(t, n)
	if err != nil {
		return made, err
	}
	err = f.use(ctx, o, func(sheets []sheet) error {
		paths, err := f.paths(sheets, selected)
		if err != nil {
			return err
		}
		s, _ := findSheet(sheets, t.base)
		if sameName := func(a Column, b store.Column) bool { return a.Name == b.Name }; !t.partial && slices.EqualFunc(t.Columns, s.Frame.Columns, sameName) {
			made = snapshot{path: s.Data.Name() + store.NewID("-"), holds: need{columns: t.Columns}}
			return os.Link(s.Data.Name(), made.path)
		}
		made, err = f.produceCopy(ctx, o, arrowJob(paths, by.zone, map[string]any{"action": "copy", "selection": selected}), n)
		return err
	})
	return made, err
}

func samplingJob(paths map[string]string, z zone, selections []selection, size sampleSize) job {
	return arrowJob(paths, z, map[string]any{"action": "sample", "selections": selections, "size": size})
}

// arrowJob is work on Arrow files, which paths has by the names of their tables.
func arrowJob(paths map[string]string, z zone, params map[string]any) job {
	j, names := job{task: "arrow_source", params: params, inputs: map[string]string{}}, slices.Sorted(maps.Keys(paths))
	for i, name := range names {
		j.inputs[strconv.Itoa(i)] = paths[name]
	}
	params["tables"], params["zone"] = names, z.name
	return j
}

func localTable(name string) Table {
	return Table{Name: spell(name), tableID: tableID{localSchema, name}}
}

func frameTable(name string, frame store.Frame) Table {
	t := localTable(name)
	t.Description, t.Rows, t.notes = frame.Description, &frame.Rows, frame.Notes
	for _, c := range frame.Columns {
		holds := kind(c.Type)
		if c.Type == "category" || c.Type == "period" || c.Type == "interval" {
			holds = kindString
		} else if holds == kindList { // of what, a frame doesn't say
			holds = kindAny
		}
		t.Columns = append(t.Columns, Column{Name: c.Name, Type: c.Type, spelling: spell(c.Name), holds: holds})
	}
	return t
}
