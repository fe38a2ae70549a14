package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"glovebox/internal/report"
	"glovebox/internal/store"
)

func (s *Server) saveReport(ctx context.Context, c store.Caller, r *store.Report) (string, error) {
	if s.options.OutDir == "" {
		return "", nil
	}
	content, err := s.workspaces.Store.OpenReport(ctx, c, r.ID)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return s.save(strings.ToLower(report.FileName(r.Title))+".html", content)
}

// keptExtensions are those of documents. A model chooses a file's name, and the
// folder may be one where conftest.py or run.desktop would mean something.
const keptExtensions = " .csv .docx .gif .html .jpeg .jpg .json .jsonl .md .parquet .pdf .png .pptx .svg .tsv .txt .webp .xlsx .zip "

// save copies content into the folder for charts and reports, if there is one. It replaces nothing.
func (s *Server) save(name string, content io.Reader) (string, error) {
	if s.options.OutDir == "" {
		return "", nil
	}
	name = filepath.Base(name)
	stem, extension := strings.TrimSuffix(name, filepath.Ext(name)), strings.ToLower(filepath.Ext(name))
	if extension == "" || !strings.Contains(keptExtensions, " "+extension+" ") {
		stem, extension = name, ".bin"
	}
	stem = cmp.Or(slug(stem), "file")
	for n := 1; ; n++ {
		path := filepath.Join(s.options.OutDir, fmt.Sprintf("%s-%d%s", stem, n, extension))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = io.Copy(file, content)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		return path, nil
	}
}

func slug(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && !unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Join_Control)
	})
	return fmt.Sprintf("%.50s", strings.Join(words, "-"))
}
