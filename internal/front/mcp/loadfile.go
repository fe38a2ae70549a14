package mcp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/agent"
	"glovebox/internal/fault"
	"glovebox/internal/ingest"
)

type loadArguments struct {
	Path string `json:"path,omitempty" jsonschema:"A file to load, or a folder to list: absolute, or relative to an allowed folder. Leave it out to list the allowed folders."`
	ingest.Options
}

const (
	noFolders       = "No folder is allowed: the user must start `glovebox mcp` with --allow-dir DIR, or set mcp.allow_dirs."
	maxLoadedBytes  = 12_000
	maxListingBytes = 6000
	// previewedSheets bounds the work for a workbook with hundreds.
	previewedSheets = 8
)

func (s *Server) loadFile() agent.Tool {
	description := "Loads one of the user's files (CSV, TSV, Excel, JSON, JSON Lines, Parquet, Arrow or SQLite) as a frame, " +
		"for execute_sql, execute_python and create_report, and shows its first rows. Each sheet or table becomes a frame. " +
		"Any other file, such as a PDF, is put in execute_python's work directory. " +
		"The format is detected: give the other arguments only when an error lists them as choices, and ask the user if unsure which. "
	if len(s.folders) == 0 {
		description += noFolders
	} else {
		description += "It can read only beneath " + agent.Trim(s.folders.String(), agent.MaxDescription/2) + "."
	}
	return agent.NewTool("load_file", description, s.load)
}

func (s *Server) load(ctx context.Context, w *agent.Workspace, a loadArguments) (agent.Result, error) {
	if len(s.folders) == 0 {
		return agent.Result{}, fault.Forbidden.Errorf(noFolders)
	}
	if a.Path == "" {
		return s.list(s.folders.paths())
	}
	file, isFolder, err := s.folders.open(a.Path)
	if err != nil {
		return agent.Result{}, err
	}
	defer file.Close()
	if isFolder {
		return s.list([]string{a.Path})
	}
	source := filepath.Clean(file.Name())
	loaded, err := s.workspaces.Load(ctx, w, source, s.folders.ownName(source), file, a.Options)
	if err != nil {
		return agent.Result{}, err
	}
	result := agent.Result{Frames: loaded.Frames}
	var parts []string
	if loaded.Path != "" {
		parts = append(parts, fmt.Sprintf("It is no table, so it is now the file %q in the work directory, which execute_python can open.", loaded.Path))
	}
	for _, warning := range loaded.Warnings {
		if !slices.ContainsFunc(loaded.Frames, func(f agent.Frame) bool { return slices.Contains(f.Notes, warning) }) {
			parts = append(parts, warning)
		}
	}
	for i, frame := range loaded.Frames {
		if i < previewedSheets {
			parts = append(parts, "Loaded "+w.Describe(ctx, frame))
		} else {
			parts = append(parts, "Loaded frame "+frame.Name+", which show_table describes.")
		}
	}
	result.Text = agent.Trim(strings.Join(parts, "\n\n"), maxLoadedBytes)
	return result, nil
}

func (s *Server) list(paths []string) (agent.Result, error) {
	var parts []string
	for _, path := range paths {
		names, err := s.folders.list(path)
		if fault.KindOf(err) == fault.NotFound {
			parts = append(parts, "The folder "+path+" doesn't exist. The user can make it, and put files there.")
			continue
		} else if err != nil {
			return agent.Result{}, err
		}
		if len(names) == 0 {
			names = []string{"(nothing)"}
		}
		parts = append(parts, "In "+path+":\n"+strings.Join(names, "\n"))
	}
	return agent.Result{Text: agent.Trim(strings.Join(parts, "\n\n"), maxListingBytes)}, nil
}
