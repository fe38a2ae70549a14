package workspace

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

// The importer reads nearly any text as a table, so the name decides whether it is asked.
var (
	tableExtensions = strings.Fields(".csv .tsv .tab .psv .xlsx .xlsm .xlsb .xls .ods .json .jsonl .ndjson .parquet .arrow .feather")
	// With these, a file is a table if its first line has a tab, as in a spreadsheet's export of text.
	textExtensions = []string{".txt", ".dat", ""}
)

// tablesOf stores the tables of an upload, if it has any. One that can't be read is still a
// file, unless the importer has a question, or the caller's options show that it wants a table.
func (s *Service) tablesOf(ctx context.Context, c store.Caller, hostPath string, u Upload) (tables []agent.Frame, warnings []string, err error) {
	start, err := readStart(hostPath)
	if err != nil || u.NoTables {
		return nil, nil, err
	}
	extension := strings.ToLower(path.Ext(u.Path))
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	insists := u.Options != ingest.Options{Locale: u.Options.Locale, Description: u.Options.Description}
	if !insists && !slices.Contains(tableExtensions, extension) && !bytes.HasPrefix(start, []byte(datasource.SQLiteMagic)) &&
		(!slices.Contains(textExtensions, extension) || !bytes.ContainsRune(firstLine, '\t')) {
		return nil, nil, nil
	}
	tables, warnings, err = s.importTables(ctx, c, hostPath, u)
	if isUnreadable(err) && !insists {
		return nil, []string{err.Error() + ". It is kept as a file, which code can open."}, nil
	}
	return tables, warnings, err
}

func isUnreadable(err error) bool {
	kind := fault.KindOf(err)
	return (kind == fault.Invalid || kind == fault.TooLarge) && fault.ChoicesOf(err) == nil
}

func readStart(hostPath string) ([]byte, error) {
	file, err := os.Open(hostPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4096))
}

// importTables stores all of a file's tables under c's role, or none.
func (s *Service) importTables(ctx context.Context, c store.Caller, hostPath string, u Upload) (tables []agent.Frame, warnings []string, err error) {
	conversion, err := s.convert(ctx, c.Owner, hostPath, u)
	if err != nil {
		return nil, nil, err
	}
	defer conversion.Discard()
	for _, table := range conversion.Tables {
		table.Frame.Lineage.Scope = c.Scope
		if folder, _ := path.Split(u.Path); u.Options.Description == "" { // which tells apart files of one name
			table.Frame.Description = folder + table.Frame.Description
		}
		frame, err := s.Store.PutFrame(ctx, c.Owner, table.Data, table.Frame)
		if err != nil {
			s.discard(ctx, c, store.WorkspaceFile{}, tables)
			return nil, nil, err
		}
		tables = append(tables, agent.Frame{Name: table.Name, Frame: frame})
	}
	return tables, conversion.Warnings, nil
}

func (s *Service) convert(ctx context.Context, o store.Owner, hostPath string, u Upload) (*ingest.Conversion, error) {
	start, err := readStart(hostPath)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(start, []byte(datasource.SQLiteMagic)) {
		return s.Datasources.ConvertSQLite(ctx, o, hostPath, path.Base(u.Path))
	}
	content, err := os.Open(hostPath)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return s.Importer.Convert(ctx, o, u.Path, content, u.Options)
}

// Load adds the tables of a file of the host's, whatever its name, and keeps no copy of it. They
// take the names of those that it had when last loaded. A file of another kind is added at workPath.
func (s *Service) Load(ctx context.Context, w *agent.Workspace, source, workPath string, content io.Reader, options ingest.Options) (Uploaded, error) {
	options, err := options.Checked()
	if err != nil {
		return Uploaded{}, err
	}
	staged, err := s.stage(content)
	if err != nil {
		return Uploaded{}, err
	}
	defer staged.Discard()
	u := Upload{Path: path.Base(source), Options: options}
	tables, warnings, err := s.importTables(ctx, w.Caller(), staged.Name(), u)
	if isUnreadable(err) && !slices.Contains(tableExtensions, strings.ToLower(path.Ext(source))) {
		_, err := staged.Seek(0, io.SeekStart)
		if err != nil {
			return Uploaded{}, err
		}
		return s.AddFile(ctx, w, Upload{Path: workPath, Content: staged, NoTables: true})
	} else if err != nil {
		return Uploaded{}, err
	}
	loaded := Uploaded{Warnings: warnings}
	err = w.Update(ctx, func(record *store.Workspace) (err error) {
		// The source is an absolute path, and so no upload's.
		loaded.Frames, _, err = agent.NameTables(record, source+"#"+options.Sheet, tables)
		return err
	})
	if err != nil {
		s.discard(ctx, w.Caller(), store.WorkspaceFile{}, tables)
	}
	return loaded, err
}
