package datasource

import (
	"context"
	_ "embed" // the listing
	"encoding/hex"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

var (
	//go:embed mysql_columns.sql
	mysqlColumns string
	//go:embed mysql_keys.sql
	mysqlKeys string
)

func mysqlDialect() dialect {
	operands := func(c Column) (s sides) {
		switch {
		case c.holds == kindDecimal: // a text would be compared as a float
			s.argument = "CAST({} AS DECIMAL(65, 30))"
		case c.declared == "year": // or 24 would be 2024
			s.column = "({} + 0)"
		}
		return s
	}
	return dialect{
		quote:     backQuote,
		exact:     "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
		exactLike: "CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin LIKE",
		operands:  func(f filter, _ []any) sides { return operands(f.column) },
		narrowing: func(c Column, arguments []any) (sides, bool) {
			// It is an error to compare a column with a letter that its character set lacks.
			foreign := func(a any) bool {
				text, _ := a.(string)
				return strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
			}
			return operands(c), strings.HasPrefix(c.collation, "utf8mb4") || !slices.ContainsFunc(arguments, foreign)
		},
		present: func(c Column) template {
			if c.holds.isMoment() {
				return "(YEAR({}) > 0 AND DAYOFMONTH({}) BETWEEN 1 AND DAYOFMONTH(LAST_DAY({})))"
			}
			return ""
		},
	}
}

// field says how a type travels. It takes the names of the catalogue and of the driver.
func (c *mysqlConnection) field(typeName string) field {
	name, unsigned := strings.CutPrefix(strings.ToUpper(typeName), "UNSIGNED ")
	f := field{Kind: kindOther, traits: traits{Single: name == "FLOAT", Unsigned: name == "BIT" || unsigned && name == "BIGINT"}}
	switch name {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "BIT":
		f.Kind = kindInteger
	case "FLOAT", "DOUBLE":
		f.Kind = kindFloat
	case "DECIMAL":
		f.Kind = kindDecimal
	case "DATE":
		f.Kind = kindDate
	case "DATETIME":
		f.Kind = kindDatetime
	case "TIMESTAMP":
		f.Kind = c.local.carries(kindInstant)
	case "TIME":
		f.Kind = kindTime
	case "CHAR", "VARCHAR", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", "ENUM", "SET":
		f.Kind = kindString
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "POINT", "LINESTRING", "POLYGON", "VECTOR":
		f.Kind = kindBinary
	}
	return f
}

// respell rewrites the values that the text_rows task wouldn't know.
func (c *mysqlConnection) respell(text []byte, k kind, isBits bool) []byte {
	switch {
	case isBits:
		return new(big.Int).SetBytes(text).Append(nil, 10)
	case k == kindBinary:
		return hex.AppendEncode([]byte{}, text)
	case !k.isMoment():
		return text
	}
	layout := time.DateTime
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.ParseInLocation(layout, string(text), c.session.location)
	switch {
	case err != nil || t.Year() == 0: // 2024-00-00, or 30 February
		return nil
	case k == kindInstant:
		return t.AppendFormat(nil, "2006-01-02 15:04:05.999999-07:00")
	}
	return text
}

func (c *mysqlConnection) catalog(ctx context.Context) (catalog, error) {
	tables, err := listing{
		columns: mysqlColumns, keys: mysqlKeys, classify: c.classify,
		spell: func(name string) string {
			if isPlainName(name) {
				return name
			}
			return backQuote(name)
		},
	}.read(ctx, c)
	for _, t := range tables { // a key need not spell a column as it was declared
		for _, key := range t.keys {
			at := slices.IndexFunc(tables, func(parent Table) bool { return parent.tableID == key.parent })
			key.respell(t, tables[at])
		}
	}
	return catalog{tables: tables, zone: c.local}, err
}

var (
	enumLabel   = regexp.MustCompile(`(?s)'((?:[^']|'')*)'`)
	enumEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r")
	// The collations that ignore accents and belong to no one language.
	ignoresAccents = regexp.MustCompile(`^(utf\w+|ucs2)_(general|unicode|unicode_520|0900_ai|uca1400(_nopad)?_ai)(_nopad)?_ci$`)
)

func (c *mysqlConnection) classify(column *Column, details []string) error {
	declared, collation := strings.ToLower(details[0]), details[1]
	typeName := declared
	if !slices.Contains([]string{"enum", "set"}, declared) && strings.Contains(column.Type, " unsigned") {
		typeName = "unsigned " + declared
	}
	f := c.field(typeName)
	f.Scale = column.traits.Scale
	column.holds, column.traits, column.declared = f.Kind, f.traits, declared
	if column.holds != kindString {
		return nil
	}
	t := &column.traits
	column.collation, t.Pad = collation, !strings.Contains(collation, "_nopad") && !strings.Contains(collation, "_0900_")
	switch {
	case ignoresAccents.MatchString(collation):
		t.Fold, t.Letters = foldCaseAndAccents, markedLetters
	case collation == "latin1_swedish_ci":
		t.Fold, t.Letters = foldCaseAndAccents, "åäöüÅÄÖÜ"
	case strings.HasSuffix(collation, "_ci"):
		t.Fold = foldCase
	case strings.HasSuffix(collation, "_cs"):
		t.Locale = "en"
	}
	if declared == "enum" {
		for _, label := range enumLabel.FindAllStringSubmatch(column.Type, -1) {
			t.Labels = append(t.Labels, enumEscapes.Replace(label[1]))
		}
	}
	return nil
}
