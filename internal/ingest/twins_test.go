package ingest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

var twins = flag.Int("twins", 12, "how many random tables TestRandomTwins tries")

// locale is one way of saving a table.
type locale struct{ separator, decimal, thousands, money, date string }

var locales = []locale{
	{",", ".", "", "%s", "2006-01-02"},
	{",", ".", ",", "$%s", "1/2/2006"},
	{";", ",", ".", "%s €", "02.01.2006"},
	{";", ",", "\u00a0", "%s", "02/01/2006"},
	{"\t", ".", "'", "CHF %s", "2 Jan 2006"},
	{"|", ".", ",", "¥%s", "2006年1月2日"},
}

func (l locale) grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s%s%03d", l.grouped(n/1000), l.thousands, n%1000)
}

// cell returns a random value as l spells it, and as the frame must hold it.
func (l locale) cell(r *rand.Rand, kind string, first bool) (spelt, want string) {
	switch kind {
	case "integer":
		n := r.IntN(10_000_000)
		if first {
			n += 1_000_000 // two separators, which can't be decimal
		}
		return l.grouped(n), strconv.Itoa(n)
	case "float":
		whole, cents, sign := r.IntN(100_000), 10*r.IntN(10)+1+r.IntN(9), []string{"", "-"}[r.IntN(2)]
		return sign + fmt.Sprintf(l.money, fmt.Sprintf("%s%s%02d", l.grouped(whole), l.decimal, cents)), fmt.Sprintf("%s%d.%02d", sign, whole, cents)
	case "date":
		day := time.Date(1990, 1, 1+r.IntN(15_000), 0, 0, 0, 0, time.UTC)
		if first {
			day = day.AddDate(0, 0, 20-day.Day()) // no month is the twentieth
		}
		return day.Format(l.date), day.Format(time.DateOnly)
	}
	words := []string{"Ann", "Smith, Jo", "a;b", "x|y", `5" nail`, "two\nlines", "北京", "NA", "007", "12"}
	if first {
		words = words[:6]
	}
	word := words[r.IntN(len(words))]
	return word, word
}

func quoted(cell, separator string) string {
	if strings.ContainsAny(cell, separator+"\"\n") {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

func randomTwin(r *rand.Rand) (file, want string) {
	l := locales[r.IntN(len(locales))]
	kinds := make([]string, 2+r.IntN(5))
	var names, typed []string
	for c := range kinds {
		kinds[c] = []string{"integer", "float", "date", "string"}[r.IntN(4)]
		names = append(names, fmt.Sprint("Field ", string(rune('A'+c))))
		typed = append(typed, names[c]+":"+kinds[c])
	}
	end := []string{"\n", "\r\n"}[r.IntN(2)]
	gap := []string{end, strings.Repeat(l.separator, len(kinds)-1) + end}[r.IntN(2)]
	file = []string{"", "\ufeff", "Report" + end, "Report" + gap + "Second line" + gap + gap}[r.IntN(4)]
	file, want = file+strings.Join(names, l.separator)+end, strings.Join(typed, ",")+"\n"
	for row := range 1 + r.IntN(30) {
		spelt, wanted := make([]string, len(kinds)), make([]string, len(kinds))
		for c, kind := range kinds {
			if row == 0 || c == 0 || r.IntN(6) > 0 {
				text, value := l.cell(r, kind, row == 0)
				spelt[c], wanted[c] = quoted(text, l.separator), quoted(value, ",")
			}
		}
		if r.IntN(10) == 0 {
			file += gap
		}
		file, want = file+strings.Join(spelt, l.separator)+end, want+strings.Join(wanted, ",")+"\n"
	}
	return file, want
}

func TestRandomTwins(t *testing.T) {
	for seed := range uint64(*twins) {
		file, want := randomTwin(rand.New(rand.NewPCG(seed, 0)))
		result, err := fileCase{file: file}.upload(t)
		if err != nil {
			t.Errorf("seed %d: %v:\n%s", seed, err, file)
		} else if got := render(t, result.Frames[0]); got != want {
			t.Errorf("seed %d, with the warnings %q:\n%s\nbecame:\n%s", seed, result.Warnings, file, got)
		}
	}
}
