package python

import (
	"bytes"
	"encoding/json"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

const dataImports = "import datetime as dt, numpy as np, pandas as pd\nfrom decimal import Decimal\n"

func TestValues(t *testing.T) {
	t.Parallel()
	main := func(expression string) string { return "def main(): return " + expression }
	inSession(t, engine.Sandbox{},
		example{code: dataImports},
		example{code: "[np.nan, -np.inf, pd.NA, pd.NaT, Decimal('NaN'), np.datetime64('NaT', 's')]", result: "[null,null,null,null,null,null]"},
		example{code: "[dt.date(2024, 2, 29), dt.time(9, 5), dt.timedelta(1, 5400.5), pd.Timestamp('2024-01-01', tz='UTC')]", result: `["2024-02-29","09:05:00","P1DT1H30M0.5S","2024-01-01T00:00:00+00:00"]`},
		example{code: "np.array(['2024-01-02T03'], 'datetime64[ns]')", result: `["2024-01-02T03:00:00"]`, resultType: "ndarray"},
		example{code: "[Decimal('1E+2'), {3, 1}, np.float64(2), np.str_('a'), np.array(5)]", result: `["100",[1,3],2.0,"a",5]`},
		example{code: "{1: 'a', None: 'b', dt.date(2024, 1, 2): 'c', np.int64(7): 'd'}", result: `{"1":"a","null":"b","2024-01-02":"c","7":"d"}`},
		example{code: "pd.DataFrame({'n': [1, 2, 3]})[1:]", result: `[{"n":2},{"n":3}]`, resultType: "DataFrame"},
		example{code: "pd.DataFrame({'n': [1]}, pd.PeriodIndex(['2024-01'], freq='M', name='month'))", result: `[{"month":"2024-01","n":1}]`},
		example{code: "pd.DataFrame({'k': ['a'], 'n': [2]}).groupby('k').agg({'n': ['sum', 'max']})", result: `[{"k":"a","n_sum":2,"n_max":2}]`},
		example{code: "pd.DataFrame({'n': [2]}).describe().head(1)", result: `[{"index":"count","n":1.0}]`},
		example{code: "[pd.Series([1, 2]), pd.Series({'a': 1})]", result: `[[1,2],{"a":1}]`},
		example{code: "[b'x', 1j, range(3), {(1, 2): 3}]", result: `["b'x'","1j","range(0, 3)",{"(1, 2)":3}]`},
		example{code: "np.zeros(10**7)", result: `"array([0., 0., 0., ..., 0., 0., 0.], shape=(10000000,))"`},
		example{code: "a = []; a.append(a); a", result: `"[[...]]"`},
		example{code: main("a"), arguments: "{}", failure: "ValueError", message: "contains itself"},
		example{code: main("{'rows': [1, object()]}"), arguments: "{}", failure: "TypeError", message: "result['rows'][1] is of type object"},
		example{code: main("{1: 1, '1': 2}"), arguments: "{}", failure: "TypeError", message: "two keys"},
		example{code: "'x' * (33 << 20)", failure: "ValueError", message: "limit of 32 MiB"},
	)
}

func TestALongDataFrameIsAPreviewOnlyInACell(t *testing.T) {
	t.Parallel()
	const define = dataImports + "def main(): return pd.DataFrame({'n': range(5000)})\n"
	preview := inSession(t, engine.Sandbox{}, example{code: define + "main()"}).Result
	whole := inSession(t, engine.Sandbox{}, example{code: define, arguments: "{}"}).Result
	if !bytes.Contains(preview, []byte("5000 rows")) || len(preview) > 1000 || bytes.Count(whole, []byte("{")) != 5000 {
		t.Errorf("the preview is %.1000s, and main gave %d bytes", preview, len(whole))
	}
}

func TestRandomValuesConvert(t *testing.T) {
	t.Parallel()
	request := example{code: testdata(t, "value_properties.py"), arguments: `{"seeds":300}`}.asRequest()
	x := enginetest.Shared(t).Run(t, request)
	var pairs [][2]json.RawMessage
	if err := json.Unmarshal(x.Result, &pairs); err != nil || len(pairs) != 300 {
		t.Fatal(err, x.Error)
	}
	for seed, pair := range pairs {
		var want string
		if err := json.Unmarshal(pair[1], &want); err != nil || !sameJSON(pair[0], []byte(want)) {
			t.Errorf("seed %d gave %s, want %s", seed, pair[0], want)
		}
	}
}

// Each habit is run, so a hint can't outlive the message that it answers.
func TestHintsForOlderPandas(t *testing.T) {
	t.Parallel()
	steps := []example{{code: dataImports + `import io
df = pd.DataFrame({"n": [1, 2], "s": ["x", None], "day": pd.date_range("2024-01-01", periods=2)})`}}
	for code, hint := range map[string]string{
		"df.resample('M', on='day')":                        "ME",
		"df.day.dt.floor('15T')":                            "min",
		"df.day.dt.to_period('ME')":                         "to_period('M')",
		"df.fillna(method='ffill')":                         ".ffill()",
		"df.applymap(str)":                                  "map",
		"df.append(df)":                                     "pd.concat",
		"df.iteritems()":                                    "items",
		"df.first('1D')":                                    ".loc",
		"df.n.ravel()":                                      ".to_numpy().ravel()",
		"df.day.dt.week":                                    "isocalendar",
		"df.s.value_counts()[0]":                            "iloc[0]",
		"df.loc[0, 'n'] = 1.5":                              "(int64)",
		"df.n.values[0] = 5":                                "copy=True",
		"df.groupby('s').apply(lambda g: g['s'])":           "grouping column 's'",
		"df.groupby('s').apply(lambda g: g.s)":              "grouping column 's'",
		"df.groupby('s', axis=0)":                           "axis",
		"df.mean()":                                         "numeric_only",
		"df.s.values.reshape(-1, 1)":                        ".to_numpy()",
		"df.stack(dropna=False)":                            "argument dropna",
		"pd.to_numeric(df.s, errors='ignore')":              "coerce",
		"pd.to_datetime('2024', infer_datetime_format=1)":   "argument infer_datetime_format",
		"pd.read_csv(io.StringIO(), delim_whitespace=True)": `sep=r'\s+'`,
		"pd.read_json('[{}]')":                              "StringIO",
		"pd.value_counts([1])":                              "pd.Series(x)",
		"pd.errors.SettingWithCopyWarning":                  "remove",
		"pd.read_html(io.StringIO('<a/>'))":                 "import lxml",
		"np.trapz":                                          "trapezoid",
		"df['N']":                                           "columns are 'n', 's', 'day'",
	} {
		steps = append(steps, example{code: code, status: engine.StatusError, hint: hint})
	}
	inSession(t, engine.Sandbox{}, append(steps,
		example{code: "df['n'][0] = 9", stderr: "chained assignment"},
		example{code: "import warnings\nwarnings.filterwarnings('ignore')\ndf['s'].fillna('', inplace=True)", stderr: "line 3: this chained assignment"},
		example{code: "[c for c in df if df[c].dtype == 'object']", result: "[]", stderr: "is_string_dtype"},
		example{code: "df.s = df.s.astype(object)\ndf.select_dtypes('number').shape", result: "[2,1]"},
	)...)
}

func TestHintsForHabitsFromElsewhere(t *testing.T) {
	t.Parallel()
	steps := []example{{code: pyplot + "import locale, socket"}}
	for code, hint := range map[string]string{
		"plt.style.use('seaborn-whitegrid')":             "'seaborn-v0_8-whitegrid'",
		"plt.cm.get_cmap('viridis')":                     "plt.get_cmap",
		"plt.boxplot([[1]], labels=['a'])":               "tick_labels",
		"import IPython.terminal":                        "only IPython.display",
		"locale.setlocale(locale.LC_ALL, 'xx_XX.UTF-8')": "C locale",
		"open('/mnt/outputs/a.csv', 'w')":                "relative path",
		"df_sales.head()":                                "load_dataframe('df_sales')",
		"idle = socket.socket(); idle.bind(('127.0.0.1', 0)); socket.create_connection(idle.getsockname())": "GLOVEBOX_ALLOW_HOSTS",
	} {
		steps = append(steps, example{code: code, status: engine.StatusError, hint: hint})
	}
	inSession(t, engine.Sandbox{}, steps...)
}
