package datasource

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

// SQLiteMagic is how a SQLite file begins.
const SQLiteMagic = "SQLite format 3\x00"

// ConvertSQLite reads a user's SQLite file as the importer reads a workbook, with a table for each of
// its tables and views. One that can't be read whole is a warning. The caller discards the Conversion.
func (s *Service) ConvertSQLite(ctx context.Context, o store.Owner, path, name string) (*ingest.Conversion, error) {
	src, err := newSource("upload", Source{URL: "sqlite:" + path}, s.sandboxes, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	file := &sqlite{src, path}
	c, err := file.list(ctx, o)
	if err = revealed(err); fault.KindOf(err) == fault.Invalid {
		return nil, fmt.Errorf("can't import %s: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	conversion, tables := &ingest.Conversion{}, link(c.tables)
	if limit := s.engine.Limits().Frames; len(tables) > limit {
		conversion.Warnings = append(conversion.Warnings, fmt.Sprintf("%s has %d tables, and only the first %d are frames (limits.frames)", name, len(tables), limit))
		tables = tables[:limit]
	}
	for _, t := range tables {
		table, err := file.convertTable(ctx, o, t)
		if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.TooLarge {
			conversion.Warnings = append(conversion.Warnings, fmt.Sprintf("The table %.100q is no frame, though code can read it with sqlite3: %v", t.base, err))
			continue
		} else if err != nil {
			conversion.Discard()
			return nil, err
		}
		origin := fmt.Sprintf("%s, table %.200s", name, t.base)
		table.Frame.Origin, table.Frame.Description = store.Origin{Kind: "file", Name: origin}, origin
		conversion.Tables = append(conversion.Tables, table)
	}
	return conversion, nil
}

func (s *sqlite) convertTable(ctx context.Context, o store.Owner, t Table) (ingest.Table, error) {
	all := need{columns: t.Columns}
	selected, err := selector{s.dialect(), s.localZone(), nil}.selection(t, all)
	if err != nil {
		return ingest.Table{}, err
	}
	var copied snapshot
	params := map[string]any{"action": "copy", "selection": selected, "typing": selected, "tested": []string{}, "surveys": surveys{}, "named": true}
	err = s.read(params, func(j job) (err error) {
		copied, err = s.produceCopy(ctx, o, j, all)
		return err
	})
	if errors.Is(err, errTooManyBytes) {
		return ingest.Table{}, fault.TooLarge.Errorf("it is larger than %d MiB", s.MaxMB)
	} else if err != nil {
		return ingest.Table{}, revealed(err)
	}
	defer os.Remove(copied.path)
	conversion, err := ingest.New(s.engine, s.store).ConvertFile(ctx, o, copied.path, ingest.Options{})
	if err != nil {
		return ingest.Table{}, err
	}
	if len(conversion.Tables) != 1 {
		conversion.Discard()
		return ingest.Table{}, errors.New("a table's copy was not read as one table")
	}
	table := conversion.Tables[0]
	table.Name = t.base
	for _, column := range t.Columns {
		if column.References != "" {
			table.Frame.Notes = append(table.Frame.Notes, fmt.Sprintf("%s.%s refers to %s.", t.Name, column.Name, column.References))
		}
	}
	return table, nil
}
