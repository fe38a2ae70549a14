package guest

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// libraries is a set of those that can be loaded ahead of a run. glovebox/warmup.py loads them.
//
// A template is not confined, so it imports only these, which the runtime pins and which are
// known to start no thread and to keep no seed or connection. Code only ever selects from them.
type libraries uint16

// Of two that code imports, the later one saves more time.
const (
	pandas libraries = 1 << iota // with NumPy and pyarrow
	matplotlib
	openpyxl
	duckdb
	plotly
	polars // not pinned, and it starts threads: a waiting sandbox imports it, inside its jail
	sympy
	scipy
	seaborn
	sklearn
	statsmodels

	// resident are those whose templates sessions and tasks need, and that always run.
	resident = pandas | matplotlib
)

var catalogue = []struct {
	bit   libraries
	name  string
	needs libraries
	// words suggest a resident library. Any other must be imported by name.
	words []string
}{
	{pandas, "pandas", 0, []string{"pandas", "numpy", "pyarrow", "_dataframe"}},
	{matplotlib, "matplotlib", pandas, []string{"matplotlib", "pylab", ".plot(", ".plot.", ".hist(", ".boxplot("}},
	{openpyxl, "openpyxl", pandas, nil},
	{duckdb, "duckdb", pandas, nil},
	{plotly, "plotly", pandas, nil},
	{polars, "polars", 0, nil},
	{sympy, "sympy", 0, nil},
	{scipy, "scipy", pandas, nil},
	{seaborn, "seaborn", pandas | matplotlib | scipy, nil},
	{sklearn, "sklearn", pandas | scipy, nil},
	{statsmodels, "statsmodels", pandas | scipy, nil},
}

// companions are the packages outside the runtime that a library looks for only once, as it loads.
var companions = map[libraries][]string{
	openpyxl:    {"lxml", "defusedxml"},
	plotly:      {"xarray"},
	polars:      {"altair", "deltalake", "fsspec", "great_tables", "great-tables", "pydantic", "pyiceberg", "torch"},
	sympy:       {"gmpy", "flint"},
	scipy:       {"sksparse", "scikit-sparse", "umfpack"},
	seaborn:     {"ipywidgets"},
	sklearn:     {"lz4", "psutil"},
	statsmodels: {"cvxopt", "polars"},
}

// Misses reports whether the flavour has loaded a library that would have used one of the
// packages that these texts name: code, or the names or paths of installed packages.
func (f Flavour) Misses(texts ...string) bool {
	for library, names := range companions {
		if f.libraries&library != 0 && slices.ContainsFunc(texts, func(text string) bool { return mentions(text, names) }) {
			return true
		}
	}
	return false
}

// importsWithin is how far into the code its imports are looked for.
const importsWithin = 64 << 10

var (
	// importing matches a line up to the name of a module that it imports.
	importing = regexp.MustCompile(`(?:^|[;:])\s*(?:from\s+|import\s+(?:[\w. ]+,\s*)*)$`)
	// loudFilter matches a call that does more with warnings than to ignore them.
	loudFilter = regexp.MustCompile(`(?:filterwarnings|simplefilter)\(\s*(?:action\s*=\s*)?(?:[^'"a\s]|.[^ic])`)

	// What an import does can depend on these, if they come first.
	settingWords = []string{"environ", "putenv", "sys.path.insert", "sys.modules[", "sys.meta_path"}
	// A forked child has none of the threads that a waiting sandbox has started.
	forkWords = []string{"fork", "multiprocessing", "ProcessPool"}
)

// librariesOf returns what code can be given ready loaded, with no change to what it does.
func librariesOf(code string) (set libraries) {
	for _, l := range catalogue {
		if l.words != nil && mentions(code, l.words) {
			set |= l.bit | l.needs
		} else if before, found := beforeImport(code, l.name); found {
			set |= l.needs & resident
			if canLoadFirst(l.bit, before) {
				set |= l.bit | l.needs
			}
		}
	}
	if set&polars != 0 && mentions(code, forkWords) {
		set &^= polars
	}
	return set
}

// beforeImport returns the code that comes before its first import of a package.
func beforeImport(code, name string) (before string, found bool) {
	const longestLine = 200
	code = code[:min(len(code), importsWithin)]
	for at := 0; ; at += len(name) {
		next := strings.Index(code[at:], name)
		if next < 0 {
			return "", false
		}
		at += next
		line, rest := code[max(0, at-longestLine):at], code[at+len(name):]
		line = line[strings.LastIndexByte(line, '\n')+1:]
		if (rest == "" || strings.Contains(" .,;\t\r\n", rest[:1])) && !strings.Contains(line, "#") && importing.MatchString(line) {
			return code[:at], true
		}
	}
}

// canLoadFirst reports whether a library's import does the same ahead of this code as after it.
// An import puts its filters for warnings in front of the code's own, and statsmodels' and SymPy's
// undo even one that ignores everything.
func canLoadFirst(library libraries, code string) bool {
	if mentions(code, []string{"filterwarnings", "simplefilter"}) && (library&(statsmodels|sympy) != 0 || loudFilter.MatchString(code)) {
		return false
	}
	return !mentions(code, settingWords)
}

func (set libraries) names() (names []string) {
	for _, l := range catalogue {
		if set&l.bit != 0 {
			names = append(names, l.name)
		}
	}
	return names
}

func (set libraries) hasAllItNeeds() bool {
	for _, l := range catalogue {
		if set&l.bit != 0 && l.needs&^set != 0 {
			return false
		}
	}
	return true
}

// templates has one Recipe for each set, since pools know a template by that address.
var templates sync.Map

// flavour returns the Python that has the set loaded. Its sandboxes also rehearse these jobs.
func (set libraries) flavour(jobs ...string) Flavour {
	forked := set &^ polars
	template, known := templates.Load(forked)
	if !known {
		template, _ = templates.LoadOrStore(forked, pythonTemplate(forked.names()))
	}
	f := Flavour{Warm: strings.Join(slices.Concat(forked.names(), jobs), " "), OnDemand: set&^resident != 0, libraries: set}
	if f.Template, _ = template.(*Recipe); set&polars != 0 {
		f.Package = "polars"
	}
	return f
}

// choosePython returns the flavour with all the libraries that code imports, and then those with
// fewer. None has a library that the code leaves out, whose import could change what it does.
func choosePython(code string) (flavours []Flavour) {
	set := librariesOf(code)
	optional := set &^ resident
	for some := optional; ; some = (some - 1) & optional {
		if subset := set&resident | some; subset.hasAllItNeeds() {
			flavours = append(flavours, subset.flavour(connectionFor(subset, code)...))
		}
		if some == 0 {
			return flavours
		}
	}
}

// connectionFor names the DuckDB connection that a waiting sandbox should open for code, if any.
func connectionFor(set libraries, code string) []string {
	switch {
	case set&duckdb == 0 || mentions(code, forkWords) || mentions(code, settingWords):
		return nil
	case mentions(code, []string{"connect()", `connect(":memory:")`, "connect(':memory:')"}):
		return []string{"new-connection"}
	case strings.Contains(code, "connect("):
		return nil
	}
	return []string{"default-connection"}
}
