package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
	"glovebox/internal/server"
	"glovebox/internal/store"
)

// tableExtensions are the files that are worth trying as tables.
var tableExtensions = []string{
	".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods",
	".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather", ".ipc",
}

// dataFlags are --data, and the options that say how to read it.
type dataFlags struct {
	Data      []string `group:"Data" help:"A file for the code; may be repeated. A table such as sales.csv is also the frame df_sales." placeholder:"FILE" sep:"none"`
	Sheet     string   `group:"Data" help:"The one sheet to import (default: all)." placeholder:"NAME"`
	HeaderRow string   `group:"Data" help:"The row with the columns' names, from 1; 0 if there is none." placeholder:"N"`
	Encoding  string   `group:"Data" help:"The encoding of a text file, such as gbk." placeholder:"NAME"`
	Separator string   `group:"Data" help:"What stands between fields." placeholder:"CHAR"`
	Decimal   string   `group:"Data" help:"The decimal mark: a point or a comma." placeholder:"CHAR"`
	Dayfirst  *bool    `group:"Data" help:"Whether 03/04/2024 is the third of April." negatable:""`
}

func (f *dataFlags) options() (ingest.Options, error) {
	values := map[string]string{"sheet": f.Sheet, "header_row": f.HeaderRow, "encoding": f.Encoding, "separator": f.Separator, "decimal": f.Decimal}
	if f.Dayfirst != nil {
		values["dayfirst"] = fmt.Sprint(*f.Dayfirst)
	}
	return ingest.ParseOptions(func(name string) string { return values[name] })
}

// load returns every --data as a file, and the ids of those that are tables by
// the names of their frames. It tells the user what the importer was unsure of.
func (f *dataFlags) load(ctx context.Context, services *server.Services, c store.Caller) ([]engine.InputFile, map[string]string, error) {
	options, err := f.options()
	if err != nil {
		return nil, nil, err
	}
	files, err := f.files()
	if err != nil {
		return nil, nil, err
	}
	frames := map[string]string{}
	for _, file := range files {
		if !slices.Contains(tableExtensions, strings.ToLower(filepath.Ext(file.Name))) {
			continue
		}
		imported, err := ingest.New(services.Engine, services.Store).ImportFile(ctx, c.Owner, file.Path, options)
		// Options say that the user wants the table. Without any, the code may want only the file.
		if kind := fault.KindOf(err); (kind == fault.Invalid || kind == fault.TooLarge) && options == (ingest.Options{}) {
			notef("%s is given as a file, but not as a frame: %v", file.Name, err)
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("--data %s: %w", file.Name, err)
		}
		for _, warning := range imported.Warnings {
			notef("warning: %s: %s", file.Name, warning)
		}
		for i, frame := range imported.Frames {
			name := imported.Names[i]
			for n := 2; frames[name] != ""; n++ {
				name = fmt.Sprintf("%s_%d", imported.Names[i], n)
			}
			if frames[name] = frame.ID; name != imported.Names[i] {
				notef("%s is the frame %s, since %s is taken", file.Name, name, imported.Names[i])
			}
		}
	}
	return files, frames, nil
}

func (f *dataFlags) files() (files []engine.InputFile, err error) {
	for _, path := range f.Data {
		file := engine.InputFile{Name: filepath.Base(path)}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--data: %w", err)
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("--data %s: not a regular file; name each file with a --data of its own", path)
		case slices.ContainsFunc(files, func(other engine.InputFile) bool { return other.Name == file.Name }):
			return nil, fmt.Errorf("--data: two files are called %s; rename one", file.Name)
		}
		if file.Path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
