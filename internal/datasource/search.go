package datasource

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Match is a table that a search found.
type Match struct {
	Table       string   `json:"table"`
	Description string   `json:"description,omitempty"`
	Columns     []Column `json:"columns" doc:"Those that matched, with the values that matched as their samples."`
	Score       float64  `json:"score"`
}

// String describes m to a model.
func (m Match) String() string {
	return Table{Name: m.Table, Description: m.Description, Columns: m.Columns}.String()
}

// What a term counts for, by where it is found.
const (
	weightTableName   = 4
	weightColumnName  = 2.5
	weightDescription = 2
	weightValue       = 1.5
	partialShare      = 0.5 // for a part of a name, or its abbreviation
)

// Bounds on a search and its answer.
const (
	maxQueryTerms   = 64
	matchedColumns  = 8
	samplesToReport = 5
)

// A document is a table, indexed for search.
type document struct {
	table         Table
	words, values map[string][]hit
}

// A hit is a place where a term occurs.
type hit struct {
	column, sample int32 // none, if it is in the table's or the column's own text
	weight         float32
}

const none = -1

func index(tables []Table) []*document {
	documents := make([]*document, len(tables))
	for i, t := range tables {
		documents[i] = newDocument(t)
	}
	return documents
}

func newDocument(t Table) *document {
	d := &document{table: t, words: map[string][]hit{}, values: map[string][]hit{}}
	add := func(hits map[string][]hit, text string, column, sample int, weight float64) {
		found := terms(text)
		// A term says more of a short text than of a long one.
		weight *= 0.5 + 0.5/math.Sqrt(float64(len(found)))
		for _, term := range found {
			hits[term] = append(hits[term], hit{int32(column), int32(sample), float32(weight)})
		}
	}
	add(d.words, t.Name, none, none, weightTableName)
	add(d.words, t.Description, none, none, weightDescription)
	for i, c := range t.Columns {
		add(d.words, c.Name, i, none, weightColumnName)
		add(d.words, c.Description, i, none, weightDescription)
		for j, sample := range c.Samples {
			if c.holds == kindString || c.holds == kindAny || c.holds == kindOther {
				add(d.values, sample, i, j, weightValue)
			}
		}
	}
	return d
}

func (d *document) find(term string) []hit {
	hits := slices.Concat(d.words[term], d.values[term])
	if utf8.RuneCountInString(term) < 4 {
		return hits
	}
	for word, places := range d.words {
		if word != term && (strings.Contains(word, term) || len(word) >= 4 && strings.HasPrefix(term, word)) {
			for _, h := range places {
				h.weight *= partialShare
				hits = append(hits, h)
			}
		}
	}
	return hits
}

// search ranks documents by each term's best hit in them, and rare terms count for more.
func search(documents []*document, query string, limit int) []Match {
	scores := map[int]float64{}
	places := map[int]map[hit]float64{} // by hit without its weight
	for _, term := range queryTerms(query) {
		found := map[int][]hit{}
		for i, d := range documents {
			if hits := d.find(term); len(hits) > 0 {
				found[i] = hits
			}
		}
		rarity := math.Log(1 + float64(len(documents))/float64(len(found)))
		for i, hits := range found {
			if places[i] == nil {
				places[i] = map[hit]float64{}
			}
			var best float32
			for _, h := range hits {
				best = max(best, h.weight)
				places[i][hit{column: h.column, sample: h.sample}] += rarity * float64(h.weight)
			}
			scores[i] += rarity * float64(best)
		}
	}
	matches := []Match{}
	for _, i := range top(scores, limit) {
		t := documents[i].table
		matches = append(matches, Match{t.Name, t.Description, bestColumns(t, places[i]), math.Round(scores[i]*100) / 100})
	}
	return matches
}

func bestColumns(t Table, places map[hit]float64) []Column {
	columns := map[int]float64{}
	samples := map[int]map[int]float64{}
	for place, score := range places {
		i := int(place.column)
		if i == none {
			continue
		}
		columns[i] = max(columns[i], score)
		if place.sample != none {
			if samples[i] == nil {
				samples[i] = map[int]float64{}
			}
			samples[i][int(place.sample)] = score
		}
	}
	best := []Column{}
	for _, i := range top(columns, matchedColumns) {
		c := t.Columns[i]
		c.Samples = nil
		for _, j := range top(samples[i], samplesToReport) {
			c.Samples = append(c.Samples, t.Columns[i].Samples[j])
		}
		best = append(best, c)
	}
	return best
}

// top returns the keys of the n highest scores.
func top[K cmp.Ordered, S cmp.Ordered](scores map[K]S, n int) []K {
	keys := slices.SortedFunc(maps.Keys(scores), func(a, b K) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	})
	return keys[:min(n, len(keys))]
}
