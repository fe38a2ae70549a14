package datasource

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // the listing
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

var (
	//go:embed postgres_columns.sql
	postgresColumns string
	//go:embed postgres_keys.sql
	postgresKeys string
)

const moneyOID = 790

func postgresDialect() dialect {
	// Left to itself, a parameter takes its column's type, which a large number overflows and a time is cut to.
	operands := func(c Column, arguments []any) (s sides) {
		switch c.holds {
		case kindInteger:
			s.argument = "CAST({} AS bigint)"
			if slices.ContainsFunc(arguments, func(a any) bool { _, large := a.(uint64); return large }) {
				s.argument = "CAST({} AS numeric)"
			}
		case kindDecimal:
			if c.declared == "money" {
				s.column = "CAST({} AS numeric)"
			}
		case kindDate, kindDatetime:
			s.argument = "CAST({} AS timestamp)"
		default:
		}
		return s
	}
	const exact = `CAST({} AS text) COLLATE "C"`
	return dialect{
		quote: doubleQuote, numbered: true, offsets: true, exact: exact, exactLike: exact + " LIKE",
		operands: func(f filter, arguments []any) sides {
			if f.takesPattern() && f.column.declared != "citext" {
				return sides{column: exact}
			}
			return operands(f.column, arguments)
		},
		narrowing: func(c Column, arguments []any) (sides, bool) {
			return operands(c, arguments), c.declared != "uuid" || !slices.ContainsFunc(arguments, func(a any) bool { return !isUUID(a) })
		},
	}
}

func isUUID(argument any) bool {
	text, _ := argument.(string)
	return len(text) == 36 && new(pgtype.UUID).Scan(text) == nil && strings.Count(text, "-") == 4
}

func postgresKind(oid uint32) kind {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return kindString
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return kindInteger
	case pgtype.Float4OID, pgtype.Float8OID:
		return kindFloat
	case pgtype.NumericOID, moneyOID:
		return kindDecimal
	case pgtype.BoolOID:
		return kindBoolean
	case pgtype.DateOID:
		return kindDate
	case pgtype.TimestampOID:
		return kindDatetime
	case pgtype.TimestamptzOID:
		return kindInstant
	case pgtype.TimeOID:
		return kindTime
	case pgtype.IntervalOID:
		return kindDuration
	case pgtype.ByteaOID:
		return kindBinary
	}
	return kindOther
}

// field says how a type travels. element is that of an array, and otherwise zero.
func (c *postgresConnection) field(oid, element uint32) field {
	if element == 0 {
		return field{Kind: c.local.carries(postgresKind(oid)), traits: traits{Single: oid == pgtype.Float4OID}}
	}
	k := postgresKind(element)
	if element == moneyOID || !k.isNumber() && !k.isMoment() && k != kindBoolean {
		k = kindString
	}
	return field{Kind: kindList, traits: traits{Element: k}}
}

// respell rewrites the values that the text_rows task wouldn't know.
func (c *postgresConnection) respell(text []byte, oid uint32) []byte {
	switch oid {
	case pgtype.BoolOID:
		return strconv.AppendBool(nil, string(text) == "t")
	case pgtype.ByteaOID:
		return text[len(`\x`):]
	case pgtype.BPCharOID: // its padding counts for nothing in the source
		for len(text) > 0 && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
	case moneyOID:
		return moneyAsDecimal(text, c.moneyScale)
	case pgtype.TimestamptzOID:
		if clock := bytes.IndexByte(text, ' '); c.local.unnamed && clock > 0 {
			offset := clock + bytes.IndexAny(text[clock:], "+-")
			return slices.Concat(text[:offset], bytes.TrimLeft(text[offset:], "+-:0123456789"))
		}
	}
	return text
}

// moneyAsDecimal reads an amount in any locale's spelling, all of which give every digit of the fraction.
func moneyAsDecimal(text []byte, scale int) []byte {
	digits := bytes.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
	if scale > 0 && len(digits) >= scale {
		digits = slices.Insert(digits, len(digits)-scale, '.')
	}
	if bytes.ContainsAny(text, "-(−") {
		digits = slices.Insert(digits, 0, '-')
	}
	return digits
}

// A postgresCollation is a row of pg_collation or pg_database.
type postgresCollation struct {
	CollName                               string
	CollIsDeterministic                    *bool
	CollProvider, DatLocProvider           string
	CollLocale, CollICULocale, CollCollate string
	DatLocale, DatICULocale, DatCollate    string
}

// locale is empty where text is sorted by code point.
func (o postgresCollation) locale() string {
	locale := cmp.Or(o.CollLocale, o.CollICULocale, o.CollCollate, o.DatLocale, o.DatICULocale, o.DatCollate)
	if language, _, _ := strings.Cut(locale, "."); language == "C" || language == "POSIX" || o.CollProvider+o.DatLocProvider == "b" {
		return ""
	}
	return locale
}

func (c *postgresConnection) catalog(ctx context.Context) (catalog, error) {
	var database postgresCollation
	err := eachText(ctx, c, "SELECT to_json(d) FROM pg_database d WHERE datname = current_database()", func(row []string) error {
		return json.Unmarshal([]byte(row[0]), &database)
	})
	if err != nil {
		return catalog{}, err
	}
	tables, err := listing{
		columns: postgresColumns, keys: postgresKeys,
		classify: func(column *Column, details []string) error { return c.classify(column, details, database) },
		spell: func(name string) string {
			if name != strings.ToLower(name) {
				return doubleQuote(name)
			}
			return spell(name)
		},
	}.read(ctx, c)
	return catalog{tables, c.local, database.locale()}, err
}

func (c *postgresConnection) classify(column *Column, details []string, collation postgresCollation) error {
	oid, declared, element, labels, ownCollation := parseOID(details[0]), details[1], parseOID(details[2]), details[3], details[4]
	f := c.field(oid, element)
	f.Scale = column.traits.Scale
	column.holds, column.traits, column.declared = f.Kind, f.traits, declared
	t := &column.traits
	switch {
	case labels != "":
		column.holds, t.Ranked = kindString, true
		return json.Unmarshal([]byte(labels), &t.Labels)
	case oid == moneyOID:
		t.Scale = c.moneyScale
	case oid == pgtype.UUIDOID:
		t.Fold = foldCase
	case oid == pgtype.BPCharOID:
		column.collation, t.Pad = declared, true
	case declared == "citext":
		column.holds, column.collation, t.Fold = kindString, declared, foldCase
	}
	if column.holds != kindString {
		return nil
	}
	if ownCollation != "" {
		collation = postgresCollation{}
		if err := json.Unmarshal([]byte(ownCollation), &collation); err != nil {
			return err
		}
	}
	t.Locale = collation.locale()
	if deterministic := collation.CollIsDeterministic; deterministic != nil && !*deterministic {
		column.collation = collation.CollName
		if locale := strings.ToLower(t.Locale); strings.Contains(locale, "level1") || strings.Contains(locale, "primary") {
			t.Fold, t.Letters = foldCaseAndAccents, markedLetters
		} else if strings.Contains(locale, "level2") || strings.Contains(locale, "secondary") {
			t.Fold = foldCase
		}
	}
	return nil
}

func parseOID(text string) uint32 {
	oid, _ := strconv.ParseUint(text, 10, 32) // zero is no type
	return uint32(oid)
}
