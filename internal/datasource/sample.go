package datasource

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"
)

// A sample is what the first rows of a selection hold.
type sample struct {
	Rows   *int64     `json:"rows"`   // nil if there are more
	Values [][]string `json:"values"` // for each field, the most frequent first
	// Profiles are of all the rows, for each field, if they were asked for and the source is a file.
	Profiles []struct {
		Missing int64    `json:"missing"`
		Range   []string `json:"range"`
	} `json:"profiles"`
}

// sampleSize bounds the sample of each table.
type sampleSize struct {
	Rows   int `json:"rows"`
	Values int `json:"values"` // for each column
	Length int `json:"length"` // of a value, in characters
	// Profile asks for what takes a pass over the whole table.
	Profile bool `json:"profile"`
}

// sampleSizeFor shares a fixed effort among tables, so that a thousand cost little more than fifty.
func sampleSizeFor(tables []Table) sampleSize {
	const allRows, allValues = 500_000, 100_000
	columns := 1
	for _, t := range tables {
		columns += len(t.Columns)
	}
	return sampleSize{
		Rows:   min(max(allRows/len(tables), 100), 10_000),
		Values: min(max(allValues/columns, samplesToReport), 5000),
		Length: 60, Profile: len(tables) == 1,
	}
}

func withSamples(tables []Table, samples []sample) []Table {
	for i := range tables {
		t := &tables[i]
		t.Columns = slices.Clone(t.Columns)
		if i >= len(samples) {
			continue
		}
		t.Rows = cmp.Or(t.Rows, samples[i].Rows)
		for j := range min(len(t.Columns), len(samples[i].Values)) {
			t.Columns[j].Samples = samples[i].Values[j]
		}
		for j, profile := range samples[i].Profiles[:min(len(t.Columns), len(samples[i].Profiles))] {
			t.Columns[j].Missing, t.Columns[j].Range = &profile.Missing, profile.Range
		}
	}
	return tables
}

func withFewSamples(t Table) Table {
	for i, c := range t.Columns {
		t.Columns[i].Samples = slices.Clone(c.Samples[:min(len(c.Samples), samplesToReport)])
	}
	return t
}

// sample returns tables with samples of their permitted rows.
func (v *View) sample(ctx context.Context, c catalog, tables []Table) ([]Table, error) {
	// Views go last, since one may use up the time.
	tables = slices.Concat(
		slices.DeleteFunc(slices.Clone(tables), func(t Table) bool { return t.derived }),
		slices.DeleteFunc(slices.Clone(tables), func(t Table) bool { return !t.derived }))
	selections, err := v.selector(c).selections(tables)
	if err != nil {
		return nil, err
	}
	samples, err := v.reader.sample(ctx, v.caller.Owner, selections, sampleSizeFor(tables))
	return withSamples(tables, samples), err
}

// sampleFrames returns the frames that no table of catalog hides, as tables with samples.
func (v *View) sampleFrames(ctx context.Context, frames Frames, catalog []Table) ([]Table, error) {
	named, err := v.lookUp(ctx, frames, catalog)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	tables, paths := make([]Table, len(named)), map[string]string{}
	for i, f := range named {
		tables[i] = f.Table
		if paths[f.base], err = v.service.store.FramePath(ctx, v.caller, f.frame.ID); err != nil {
			return nil, err
		}
	}
	selections, err := selector{dialect: duckDB()}.selections(tables)
	if err != nil {
		return nil, err
	}
	var samples []sample
	err = v.service.ask(ctx, v.caller.Owner, samplingJob(paths, utc, selections, sampleSizeFor(tables)), v.limits().forOwnWork(), &samples)
	return withSamples(tables, samples), err
}

// A sampler makes a sample from rows of text.
type sampler struct {
	size   sampleSize
	fields []field
	rows   int64
	counts []map[string]int
}

func newSampler(fields []field, size sampleSize) *sampler {
	s := &sampler{size: size, fields: fields}
	for range fields {
		s.counts = append(s.counts, map[string]int{})
	}
	return s
}

func (s *sampler) add(row [][]byte) error {
	s.rows++
	for i, text := range row {
		if len(text) > 0 && s.fields[i].Kind != kindBinary && utf8.RuneCount(text) <= s.size.Length {
			s.counts[i][string(text)]++
		}
	}
	return nil
}

func (s *sampler) sample() sample {
	var result sample
	if rows := s.rows; rows <= int64(s.size.Rows) {
		result.Rows = &rows
	}
	for _, counts := range s.counts {
		result.Values = append(result.Values, top(counts, s.size.Values))
	}
	return result
}
