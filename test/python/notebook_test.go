package python

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

func TestNotebookCommands(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: "name = 'a.txt'\n!echo 1 2 | awk '{print $2}' > {name}\nlines = !cat $name; echo ${HOME}\nlines", result: `["2", "/tmp"]`},
		example{code: "def f(n):\n    out = !echo {n + 1} \\\n  more\n    return out.s\nf(1)", result: `"2 more"`},
		example{code: "text = '''\n!no\n'''\n!true\ntext, (7\n%len(text))", result: `["\n!no\n", 2]`},
		example{code: "!echo a \\\n b\n%matplotlib inline\n1 / 0", stdout: "a b\n", failure: "ZeroDivisionError", line: 4},
		example{code: "!true\ndef (:", failure: "SyntaxError", line: 2},
		example{code: "%%time\nx = 1\n[][x]", failure: "IndexError", line: 3},
		example{code: "%time y = x + 1\n%time y * 2", result: "4"},
		example{code: "seen = []\nr = %timeit -q -o -n 2 -r 3 seen.append(1)\nlen(seen), r.loops, r.repeat, r.best <= r.average", result: "[6, 2, 3, true]"},
		example{code: "%%timeit -n1 -r1 -q step = 5\nprint(step)", stdout: "5\n"},
		example{code: "r = %timeit -o x + 1\nr.repeat, r.loops > 1", result: "[7, true]"},
		example{code: "!echo {x:.2f} {seen[1:2]}", stdout: "1.00 [1]\n"},
		example{code: "%%bash --out o\necho a", failure: "UsageError", message: "%%capture"},
		example{code: "%mkdir d\n%cd d", stdout: "/work/d\n"},
		example{code: "%%writefile m.py\nn = 5", stdout: "Writing m.py\n", files: []string{"d/m.py"}},
		example{code: "%%writefile s.py\nimport sys, m\ngiven = sys.argv[m.n - 4]\nsys.exit(0)", stdout: "Writing s.py\n"},
		example{code: "%run s.py a\ngiven, __file__", result: `["a", "/work/user_code.py"]`},
		example{code: `!echo "it's $given" '$given' "'" '"$given'`, stdout: "it's a $given ' \"$given\n"},
		example{code: "import m\n!python m.py\nm.n", result: "5"},
		example{code: `!python -c "import PIL.Image as I; I.new('L', (1, 1)).save('a.png')"`, images: 1},
		example{code: "%%bash\necho a\nnope", stdout: "a\n", stderr: "line 3: nope", failure: "CalledProcessError", line: 1},
		example{code: "%%capture kept\n!echo quiet"},
		example{code: "kept.stdout", result: `"quiet\n"`},
		example{code: "%pip install -q pandas no-such-name\n1", stderr: "glovebox packages add no-such-name", result: "1"},
		example{code: "!cd /tmp && pip install -q humanize\nimport sys; any('humanize' in path for path in sys.path)", result: "true"},
		example{code: "import subprocess; subprocess.run([sys.executable, '-m', 'pip', 'install', 'emoji']).returncode", result: "0"},
		example{code: "%nope", failure: "UsageError", message: "%%writefile"},
		example{code: "!sleep 1000", request: engine.Request{Timeout: time.Second}, status: engine.StatusTimeout, line: 1},
	)
	inSession(t, engine.Sandbox{Policy: engine.Strict},
		example{code: "!pip install -q pandas"},
		example{code: "!pip install pandas > /dev/null 2>&1\n%pip install pandas 2>/dev/null | tail -n 1"},
		example{code: "!ls", failure: "PermissionError", denied: "process"},
	)
	inSession(t, engine.Sandbox{AllowedImports: []string{}}, example{code: "!ls", failure: "ImportError", denied: "import"})
}

// kinds lists each display's MIME types.
func kinds(x *engine.Execution) (all []string) {
	for _, display := range x.Displays {
		names := slices.Sorted(maps.Keys(display.Forms))
		if display.Image != engine.NoImage {
			names = append(names, x.Images[display.Image].Name)
		}
		if display.IsResult {
			names = append(names, "result")
		}
		all = append(all, strings.Join(names, " "))
	}
	return all
}

func TestDisplays(t *testing.T) {
	t.Parallel()
	session := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 1024})
	const nine = "import pandas as pd\ndf = pd.DataFrame({f'a_long_name_{n}': [1.5] for n in range(9)})\n"
	for _, c := range []struct {
		example
		want []string
	}{
		{example{code: nine + "'...' in repr(df)", result: "false"}, nil},
		{example{code: "df"}, []string{"text/html text/plain result"}},
		{example{code: "df.iloc[:, :1].style.format('{:.2f}')", result: `"  a_long_name_0\n0  1.50\n"`}, []string{"text/html text/plain result"}},
		{example{code: "from unittest.mock import Mock\ndisplay(pd.DataFrame); Mock()"}, []string{"text/plain"}},
		{example{code: "display(1, display_id=True).update(2)", stdout: "1\n2\n"}, []string{"text/plain", "text/plain"}},
		{example{code: "from tqdm.notebook import tqdm\nsum(tqdm([1, 2]))", result: "3", stderr: "2/2"}, nil},
		{example{code: "class Bad:\n    def _repr_html_(self): 1 / 0\nBad()", stderr: "ZeroDivisionError"}, nil},
		{
			example{code: `
from IPython.display import HTML, Image, Markdown, display
import PIL.Image
PIL.Image.new('RGB', (2, 2)).save('a.jpg')
display(Markdown('**3**'), Image('a.jpg'), HTML('<b>a &amp; b</b><script>x</script>'))
display({'application/json': [1], 'not a type': 1}, raw=True)`, stdout: "**3**\na & b\n", images: 1},
			[]string{"text/markdown text/plain", "text/plain figure-1.png", "text/html text/plain", "application/json"},
		},
		{
			example{code: "import plotly.graph_objects as go\nfig = go.Figure(go.Heatmap(z=[[1]])); fig.show(); fig", images: 1, files: []string{"plotly-1.html"}},
			[]string{"application/vnd.plotly.v1+json figure-1.png"},
		},
		{example{code: `
world = go.Figure(go.Choropleth(locations=['POL'], z=[1])); world.write_image('m.svg')
'class="choroplethlocation"' in open('m.svg').read(), 'topojson["world_110m"]' in world.to_html()`, result: "[true, true]"}, nil},
		{example{code: "go.Figure(go.Scattermap(lat=[1], lon=[1]))", stderr: "scatter_geo"}, []string{"application/vnd.plotly.v1+json result"}},
	} {
		x, err := session.Run(t.Context(), c.asRequest())
		if err != nil {
			t.Fatal(err)
		}
		if c.check(t, x); !slices.Equal(kinds(x), c.want) {
			t.Errorf("displays are %q, want %q, from:\n%s", kinds(x), c.want, c.code)
		}
	}
}

func TestDisplaysStreamInOrderAndAreBounded(t *testing.T) {
	t.Parallel()
	var seen []string
	x := enginetest.Shared(t).Run(t, engine.Request{
		Code: "for n in range(1001): display(n)",
		Events: func(event engine.Event) {
			if event.Display != nil {
				seen = append(seen, string(event.Display.Forms["text/plain"]))
			}
		},
	})
	if len(seen) != 1000 || seen[999] != `"999"` || len(x.Displays) != 1000 || !x.Truncated || len(x.Warnings) != 1 {
		t.Errorf("%d streamed, %d kept, warnings %q", len(seen), len(x.Displays), x.Warnings)
	}
}

func TestAdvice(t *testing.T) {
	t.Parallel()
	const pdf = "from reportlab.pdfgen.canvas import Canvas\nfrom reportlab.pdfbase import pdfmetrics, ttfonts\nc = Canvas(io.BytesIO())\n"
	x := inSession(t, engine.Sandbox{},
		example{code: "import io, openpyxl, xlsxwriter\nbook = openpyxl.Workbook(); book.save(io.BytesIO())"},
		example{code: "book.active['A1'] = '=1+1'; book.save(io.BytesIO())", stderr: "write_formula"},
		example{code: "with xlsxwriter.Workbook(io.BytesIO()) as b: b.add_worksheet().write('A1', '=1+1')", stderr: "no values"},
		example{code: "with xlsxwriter.Workbook(io.BytesIO()) as b: b.add_worksheet().write_formula('A1', '=1+1', None, 2)"},
		example{code: pdf + "c.drawString(0, 0, 'é € α')"},
		example{code: "c.drawString(0, 0, 'Łódź')", stderr: "dejavu/DejaVuSans.ttf"},
		example{code: "pdfmetrics.registerFont(ttfonts.TTFont('D', 'DejaVuSans.ttf')); c.setFont('D', 9); c.drawString(0, 0, 'Łódź')"},
		example{code: "c.drawString(0, 0, 'ไทย')", stderr: "NotoSansThai-Regular.ttf"},
		example{code: "open('/tmp/out.csv', 'w').close()", stderr: "/tmp/out.csv"},
		example{code: "open('/tmp/part.png', 'w').close(); open('whole.pdf', 'w').close()"},
		example{code: "import os; os.posix_fallocate(os.open('/tmp/big', os.O_CREAT | os.O_RDWR), 0, 1 << 40)", failure: "OSError", hint: "limits.work_dir"},
		example{code: "bytearray(1 << 50)", status: engine.StatusOutOfMemory, hint: "memory_mb"},
		example{
			code:   "import os, pandas as pd, zipfile\nbook.save('/tmp/.big'); z = zipfile.ZipFile('/tmp/.big', 'a'); z.writestr('x', os.urandom(4 << 20)); z.close()\npd.read_excel('/tmp/.big').shape",
			stderr: "engine='calamine'",
		},
		example{code: "pd.read_csv('none.csv')", failure: "FileNotFoundError"},
	)
	if text := x.Error.Traceback; strings.Count(text, "site-packages") != 2 || !strings.Contains(text, "frames in libraries left out") {
		t.Errorf("the traceback is:\n%s", text)
	}
}

func TestDuckDBsRelationsFetchRowByRow(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: "import duckdb, pandas as pd\ndf = pd.DataFrame({'a': [1, 2, 3, 4]})\nduckdb.sql('select sum(a) from df').fetchone()", result: "[10]"},
		example{
			code:   "r = duckdb.sql('from df')\nr.fetchone(), duckdb.sql('select 9').fetchall(), r.fetchmany(2), r.fetchall(), duckdb.sql('from df limit 0').fetchone()",
			result: "[[1], [[9]], [[2], [3]], [[4]], null]",
		},
		example{code: "len(list(iter(duckdb.sql('from range(5000)').fetchone, None)))", result: "5000"},
	)
}

func TestALibrarysResultKeepsItsFieldNames(t *testing.T) {
	t.Parallel()
	x := inSession(t, engine.Sandbox{}, example{code: "from scipy import stats\nstats.ttest_ind([1, 2, 3], [2, 3, 5])"})
	var fields map[string]float64
	if err := json.Unmarshal(x.Result, &fields); err != nil || len(fields) != 3 || fields["df"] != 4 {
		t.Errorf("the result is %s", x.Result)
	}
}

func TestWhatANotebookMadeSurvivesSleep(t *testing.T) {
	t.Parallel()
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	for _, e := range []example{
		{code: "from IPython.display import HTML\npage = HTML('<b>a</b>')\nlines = !echo b\ndef f():\n    !echo c"},
		{code: "display(page, HTML(lines.s)); f()", stdout: "a\nb\nc\n"},
	} {
		e.check(t, testkit.Must(session.Run(t.Context(), e.asRequest())))
		if err := session.Sleep(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStreamedOutputKeepsItsOrder(t *testing.T) {
	t.Parallel()
	var seen strings.Builder
	enginetest.Shared(t).Run(t, engine.Request{
		Code: "import sys\nfor n in range(200):\n print('o'); print('e', file=sys.stderr); display({'text/html': 'd'}, raw=True)",
		Events: func(event engine.Event) {
			if seen.WriteString(event.Stdout + event.Stderr); event.Display != nil {
				seen.WriteString("d")
			}
		},
	})
	if seen.String() != strings.Repeat("o\ne\nd", 200) {
		t.Errorf("got %q", &seen)
	}
}
