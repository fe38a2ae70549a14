package guest

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatIsLoadedAheadOfCode(t *testing.T) {
	const ignore = "import warnings\nwarnings.filterwarnings('ignore')\n"
	for code, want := range map[string]string{
		"print(1)":                            "",
		"import numpy":                        "pandas",
		"import sympy":                        "sympy | ",
		"import os, numpy as np, scipy.stats": "pandas scipy | pandas",
		"def main():\n\tfrom sklearn.svm import SVC": "pandas scipy sklearn | pandas scipy | pandas",
		"x = 1; import seaborn as sns":               "pandas matplotlib scipy seaborn | pandas matplotlib scipy | pandas matplotlib",
		"import polars as pl":                        "+polars | ",
		"import polars, multiprocessing":             "",
		"import duckdb\nduckdb.sql('')":              "pandas duckdb default-connection | pandas",
		"import duckdb\nduckdb.connect()":            "pandas duckdb new-connection | pandas",
		"import duckdb\nduckdb.connect('a.db')":      "pandas duckdb | pandas",
		"import duckdb, os\nos.fork()":               "pandas duckdb | pandas",

		"# import sympy\nprint('sympy')":     "",
		"import sympy_plus, mine.sympy":      "",
		"from mine import x\nimport evil":    "",
		"os.environ['A'] = ''\nimport sympy": "",
		"import sympy\nos.environ['A'] = ''": "sympy | ",

		ignore + "import scipy":                                "pandas scipy | pandas",
		ignore + "import statsmodels.api":                      "pandas",
		"warnings.simplefilter('error')\nimport scipy":         "pandas",
		"warnings.simplefilter(action='always')\nimport scipy": "pandas",
		"warnings.simplefilter(action='ignore')\nimport scipy": "pandas scipy | pandas",
	} {
		var got []string
		flavours := Python.Choose(code)
		for i, f := range flavours {
			if got = append(got, strings.TrimSuffix(f.Warm+"+"+f.Package, "+")); f.OnDemand != (i < len(flavours)-1) {
				t.Errorf("%q: OnDemand is %v for %q", code, f.OnDemand, f.Warm)
			}
		}
		if strings.Join(got, " | ") != want {
			t.Errorf("%q gets %q, want %q", code, got, want)
		}
	}
}

func TestALibraryIsNotLoadedAheadOfAPackageThatItLooksFor(t *testing.T) {
	flavours := Python.Choose("import plotly.express")
	if !flavours[0].Misses("", "import xarray") || flavours[0].Misses("import tqdm") || flavours[1].Misses("import xarray") {
		t.Error("only plotly should miss xarray")
	}
}

// A template is not confined, so code may only select from the catalogue: what it imports, and what that needs.
func FuzzImports(f *testing.F) {
	for _, seed := range []string{
		"import os, scipy.stats as s; from seaborn import x", "if a: import\tpolars\r\nimport duckdb", "import evil, sympy_plus, my.sympy",
		"# import sklearn\nprint('plotly ')", "from statsmodels.api import OLS\nimport openpyxl", "x.plot()\nimport \nsympy",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		allowed := resident
		for line := range strings.Lines(code) {
			if len(line) > 200 {
				return // only the end of such a line is read, so a comment may pass for code
			}
			line, _, _ = strings.Cut(line, "#")
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\f\r\n,;:", r) })
			for _, l := range catalogue {
				named := func(word string) bool { return word == l.name || strings.HasPrefix(word, l.name+".") }
				start := slices.IndexFunc(words, func(word string) bool { return word == "import" || word == "from" })
				if start >= 0 && slices.ContainsFunc(words[start:], named) {
					allowed |= l.bit | l.needs
				}
			}
		}
		flavours := Python.Choose(code)
		names := append(allowed.names(), "new-connection", "default-connection")
		for _, flavour := range flavours {
			for name := range strings.FieldsSeq(flavour.Warm + " " + flavour.Package) {
				if !slices.Contains(names, name) {
					t.Fatalf("%q gets %s loaded", code, name)
				}
			}
		}
		if len(flavours) == 0 || flavours[len(flavours)-1].OnDemand {
			t.Errorf("%q has no flavour that always runs", code)
		}
	})
}
