package datasource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// A source is a Source, ready to read.
type source struct {
	Source
	sandboxes
	name      string
	zone      zone // the operator's choice, if any
	reader    reader
	needsRole bool
	log       *slog.Logger
}

// A reader is the trusted way into one kind of source. Its errors are shown to
// callers, so they quote nothing from the data or its schema.
type reader interface {
	kind() string
	dialect() dialect
	// validity says for how long what is read now stays true.
	validity() (validity, error)
	list(ctx context.Context, o store.Owner) (catalog, error)
	// sample may give fewer samples than selections, and empty ones for tables that it can't read.
	sample(ctx context.Context, o store.Owner, selections []selection, size sampleSize) ([]sample, error)
	// isCheap reports whether to copy all of a table costs less than to plan a query.
	isCheap(t Table) bool
	// copy makes a file that has at least n.
	copy(ctx context.Context, o store.Owner, by selector, t Table, n need) (snapshot, error)
}

func newSource(name string, config Source, boxes sandboxes, log *slog.Logger) (*source, error) {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) && r != '-' }) {
		return nil, errors.New("a name is made of letters, digits, _ and -")
	}
	if config.Freshness < 0 || config.Timeout < 0 || config.MaxRows < 0 || config.MaxMB < 0 {
		return nil, errors.New("a limit is negative")
	}
	config.Limits = config.withDefaults()
	src := &source{Source: config, sandboxes: boxes, name: name, log: log.With("datasource", name)}
	var err error
	if config.TimeZone != "" {
		if src.zone, err = parseZone(config.TimeZone); err != nil {
			return nil, fmt.Errorf("time_zone: %w", err)
		}
	}
	switch path, isSQLite := SQLitePath(config.URL); {
	case (config.URL == "") == (len(config.Files) == 0):
		err = errors.New("give either a url or files")
	case len(config.Files) > 0:
		src.reader = newFiles(src)
	case isSQLite:
		src.reader = &sqlite{src, path}
	default:
		src.reader, err = src.newServer(config.URL)
	}
	return src, err
}

// catalog returns every table that r can read, with the operator's descriptions and
// relations, and the keys of the descriptions that name nothing.
func (src *source) catalog(ctx context.Context, o store.Owner, r reader) (c catalog, strays []string, err error) {
	if c, err = r.list(ctx, o); err != nil {
		return c, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(src.Descriptions)) {
		if !describe(c.tables, key, src.Descriptions[key]) {
			strays = append(strays, key)
		}
	}
	// A role's own login may well not see what a relation names, and no rule depends on it there.
	if err := addRelations(c.tables, src.Relations); err != nil && r == src.reader {
		return c, nil, src.unreadable(err)
	}
	return c, strays, nil
}

// localZone is that of a source that has none of its own.
func (src *source) localZone() zone { return cmp.Or(src.zone, utc) }

// areSmall reports whether files are so small that no copy from them comes near the limit.
func (src *source) areSmall(paths ...string) bool {
	var size int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size <= src.maxBytes()/64
}

// fileValidity lasts until one of the files changes, appears or goes.
func fileValidity(paths ...string) validity {
	valid := validity{life: 24 * time.Hour}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			valid.version += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
		valid.version += ";"
	}
	return valid
}

// requireFiles keeps the host's paths for the operator.
func (src *source) requireFiles(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is not a file", path)
		}
		if err != nil {
			return src.unreadable(err)
		}
	}
	return nil
}

// A discreetError tells a caller that a source failed, and only the operator why:
// the cause may name what a role hides.
type discreetError struct {
	error
	cause error
}

func (e discreetError) Unwrap() error { return e.error }

func (src *source) unreadable(cause error) error {
	src.log.Warn("a datasource can't be read", "error", cause)
	return discreetError{fault.Unavailable.Errorf("the datasource %s can't be read at present; the server's log says why", src.name), cause}
}

// discreetly hides a refusal by one of the tasks that see a whole source.
func (src *source) discreetly(err error) error {
	if fault.KindOf(err) == fault.Invalid {
		return src.unreadable(err)
	}
	return err
}

// revealed is err as the operator should see it.
func revealed(err error) error {
	if discreet, ok := errors.AsType[discreetError](err); ok {
		return discreet.cause
	}
	return err
}
