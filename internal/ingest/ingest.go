// Package ingest turns users' files into frames. It only moves bytes: the
// parsing is the Python package beside it, which runs in a sandbox.
package ingest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Importer reads CSV, TSV, Excel, JSON, JSON Lines, Parquet and Arrow.
type Importer struct {
	engine *engine.Engine
	store  *store.Store
	// Locale is for the files that come with none.
	Locale string
}

// New returns an Importer.
func New(e *engine.Engine, st *store.Store) *Importer { return &Importer{engine: e, store: st} }

// Result is a file that has become frames. Its lists are never nil.
type Result struct {
	Frames   []store.Frame `json:"frames"`
	Names    []string      `json:"names" doc:"For each frame, a name for code to use, such as df_sales."`
	Warnings []string      `json:"warnings" doc:"The notes of all the frames."`
}

// Import stores a frame for each table in r, or else none of them.
func (im *Importer) Import(ctx context.Context, o store.Owner, name string, r io.Reader, options Options) (Result, error) {
	conversion, err := im.convert(ctx, o, name, r, options, true)
	if err != nil {
		return Result{}, err
	}
	defer conversion.Discard()
	result := Result{Warnings: conversion.Warnings}
	for _, table := range conversion.Tables {
		frame, err := im.store.PutFrame(ctx, o, table.Data, table.Frame)
		if err != nil {
			for _, stored := range result.Frames {
				// The first error is the one to tell, and any frame that stays can be deleted later.
				_ = im.store.DeleteFrame(context.WithoutCancel(ctx), store.Caller{Owner: o}, stored.ID)
			}
			return Result{}, err
		}
		result.Frames = append(result.Frames, frame)
		result.Names = append(result.Names, "df_"+strings.TrimPrefix(table.Name, "df_"))
	}
	return result, nil
}

// ImportFile is Import for a file on the host.
func (im *Importer) ImportFile(ctx context.Context, o store.Owner, path string, options Options) (Result, error) {
	file, err := im.open(path)
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	return im.Import(ctx, o, filepath.Base(path), file, options)
}

// Convert is Import without the storing. The caller discards the Conversion.
func (im *Importer) Convert(ctx context.Context, o store.Owner, name string, r io.Reader, options Options) (*Conversion, error) {
	return im.convert(ctx, o, name, r, options, false)
}

// ConvertFile is Convert for a file on the host.
func (im *Importer) ConvertFile(ctx context.Context, o store.Owner, path string, options Options) (*Conversion, error) {
	file, err := im.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return im.Convert(ctx, o, filepath.Base(path), file, options)
}

// open opens a file to be copied. Mounting the file itself would fail if it is
// private, and would let it change between the readings of it.
func (im *Importer) open(path string) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fault.Invalid.Errorf("can't read the file: %w", err)
	case info.IsDir():
		return nil, fault.Invalid.Errorf("%s is a directory: name a file in it", path)
	case info.Size() > im.engine.Limits().UploadBytes:
		return nil, im.tooLarge(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("can't read the file: %w", err)
	}
	return file, nil
}

func (im *Importer) tooLarge(name string) error {
	return fault.TooLarge.Errorf("%s is larger than the upload limit of %d bytes (limits.upload)", name, im.engine.Limits().UploadBytes)
}
