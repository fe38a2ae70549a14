package main

import (
	"context"
	"errors"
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
	Data       []string `group:"Data" help:"A file for the code; may be repeated. A table such as sales.csv is also the frame df_sales." placeholder:"FILE" sep:"none"`
	FileLocale string   `group:"Data" help:"Where the files come from, such as en-GB: it settles date order, decimal mark and code page." placeholder:"TAG"`
	Sheet      string   `group:"Data" help:"The one sheet to import (default: all)." placeholder:"NAME"`
	HeaderRow  string   `group:"Data" help:"The row with the columns' names, from 1; 0 if there is none." placeholder:"N"`
	Encoding   string   `group:"Data" help:"The encoding of a text file, such as gbk." placeholder:"NAME"`
	Separator  string   `group:"Data" help:"What stands between fields." placeholder:"CHAR"`
	Decimal    string   `group:"Data" help:"The decimal mark: a point or a comma." placeholder:"CHAR"`
	Dayfirst   *bool    `group:"Data" help:"Whether 03/04/2024 is the third of April." negatable:""`
	Yearfirst  *bool    `group:"Data" help:"Whether 24/03/15 is in 2024." negatable:""`
	Century    string   `group:"Data" help:"The first of the hundred years that two-digit years fall in." placeholder:"YEAR"`
	Swapped    *bool    `group:"Data" help:"Whether a spreadsheet swapped day and month up to the 12th." negatable:""`
	Multiline  *bool    `group:"Data" help:"Whether quotes can enclose line breaks." negatable:""`
	Totals     string   `group:"Data" help:"keep, to keep every row; drop, to leave out doubtful totals too." placeholder:"WHAT"`
}

func (f *dataFlags) options() (ingest.Options, error) {
	values := map[string]string{
		"sheet": f.Sheet, "header_row": f.HeaderRow, "encoding": f.Encoding, "separator": f.Separator,
		"decimal": f.Decimal, "century": f.Century, "totals": f.Totals, "locale": f.FileLocale,
	}
	for name, value := range map[string]*bool{"dayfirst": f.Dayfirst, "yearfirst": f.Yearfirst, "swapped": f.Swapped, "multiline": f.Multiline} {
		if value != nil {
			values[name] = fmt.Sprint(*value)
		}
	}
	return ingest.ParseOptions(func(name string) string { return values[name] })
}

// load returns every --data as a file, and the ids of those that are tables by
// the names of their frames. It tells the user what the importer decided.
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
		imported, err := services.Importer.ImportFile(ctx, c.Owner, file.Path, options)
		if question, asks := errors.AsType[*fault.Question](err); asks {
			err = fault.Invalid.Errorf("%s. Choose with one of:%s", question.Doubt, asFlags(question.Choices))
		}
		// Options say that the user wants the table. Without any, the code may want only the file.
		if kind := fault.KindOf(err); (kind == fault.Invalid || kind == fault.TooLarge) && options == (ingest.Options{}) {
			notef("%s is given as a file, but not as a frame: %v", file.Name, err)
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("--data %s: %w", file.Name, err)
		}
		for _, warning := range imported.Warnings {
			notef("note: %s: %s", file.Name, warning)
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

// asFlags lists choices as they are typed, each on a line.
func asFlags(choices []fault.Choice) (lines string) {
	for _, choice := range choices {
		lines += fmt.Sprintf("\n  --%s=%s  %s", strings.ReplaceAll(choice.Option, "_", "-"), choice.Value, choice.Example)
	}
	return lines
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
