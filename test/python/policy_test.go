package python

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestStrictSaysWhatToDoInstead(t *testing.T) {
	t.Parallel()
	steps := []example{{code: pyplot + "import multiprocessing, os, pathlib, socket, sqlite3, subprocess, tempfile, pandas as pd"}}
	for denied, codes := range map[string][]string{
		"file": {
			"open('a', 'w')", "pathlib.Path('/tmp/a').touch()", "os.makedirs('a/b')", "tempfile.NamedTemporaryFile()",
			"pd.DataFrame({'n': [1]}).to_csv('a.csv')",
		},
		"process":     {"os.system('true')", "subprocess.run(['true'])", "os.popen('true')", "multiprocessing.Pool(1)"},
		"network":     {"socket.socket().bind(('127.0.0.1', 0))"},
		"environment": {"os.environ['A'] = '1'", "os.environ.update(A='1')", "os.putenv('A', '1')", "del os.environ['HOME']"},
	} {
		for _, code := range codes {
			steps = append(steps, example{code: code, failure: "PermissionError", message: "strict policy does not allow", denied: denied, line: 1})
		}
	}
	inSession(t, engine.Sandbox{Policy: engine.Strict}, append(steps,
		example{code: "sqlite3.connect('a.db')", failure: "OperationalError", denied: "file", hint: "in memory"},
		example{code: "import pyarrow\npyarrow.OSFile('a', 'w')", failure: "OSError", denied: "file", hint: "in memory"},
		example{code: "socket.socket(socket.AF_UNIX)", failure: "PermissionError", denied: "network", hint: "strict"},
		example{code: "['A' in os.environ, 'HOME' in os.environ]", result: "[false,true]"},
		example{code: "book = io.BytesIO(); pd.DataFrame({'n': [1]}).to_excel(book, index=False); pd.read_excel(book)", result: `[{"n":1}]`},
		example{code: "book = io.BytesIO(); pd.DataFrame({'n': [2]}).to_excel(book, index=False, engine='openpyxl'); pd.read_excel(book)", result: `[{"n":2}]`},
		example{code: "print(1, file=open(os.devnull, 'w')); os.makedirs('/tmp', exist_ok=True)"},
		example{code: "plt.plot([1]); plt.savefig('charts/a.pdf'); plt.savefig('a.png'); plt.close()", images: 1, files: []string{}},
		example{code: "load_dataframe(save_dataframe(pd.DataFrame({'n': [1]}), 'one'))", result: `[{"n":1}]`},
		example{code: "import inspect\nclass A: pass\ninspect.getsource(A)", result: `"class A: pass\n"`},
	)...)
}

func TestLibrariesLoadUnderStrict(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	examples{
		"scikit-learn": {code: `
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import cross_val_score
len(cross_val_score(DummyRegressor(), [[n] for n in range(6)], list(range(6)), cv=2, n_jobs=2))`, result: "2"},
		"duckdb":   {code: "import duckdb\nduckdb.sql('select 6 * 7').fetchall()", result: "[[42]]"},
		"requests": {code: fmt.Sprintf("import requests\nrequests.get(%q)", server.URL), failure: "ConnectionError", denied: "network", message: "strict policy"},
	}.run(t, engine.Sandbox{Policy: engine.Strict})
}

func TestAllowedImports(t *testing.T) {
	t.Parallel()
	refused := func(code string) example {
		return example{code: code, failure: "ImportError", message: "only pandas, Pillow and the harmless", denied: "import", line: 1}
	}
	narrowed := example{code: "import pandas", failure: "ImportError", denied: "import"}
	narrowed.request.AllowedImports = []string{}
	inSession(t, engine.Sandbox{AllowedImports: []string{"pandas", "Pillow"}, Imports: []string{"pickle", "base64"}, FramesVariable: "_saved_dataframes"},
		refused("import os"), refused("import math, subprocess"), refused("from os import path"), refused("import numpy"),
		refused("__import__('socket')"), refused("exec('import os')"), refused("import urllib.request"), refused("import importlib"),
		refused("__import__('os', globals(), locals(), [])"),
		example{code: "import pandas as pd, PIL.Image, json, collections.abc, pickle\nfrom urllib import parse"},
		example{code: "try:\n    import os\nexcept ImportError:\n    print('fell back')", stdout: "fell back\n"},
		// Each of these imports from C.
		example{code: `
from datetime import datetime
df = pickle.loads(pickle.dumps(pd.DataFrame({"n": [1.0, 3.0]})))
[datetime.strptime("2024", "%Y").strftime("%y"), df.n.to_numpy().mean(), str(df.n.values)]`, result: `["24",2.0,"[1. 3.]"]`},
		example{code: "_saved_dataframes['df_a'] = {'df': df, 'description': base64.b64decode('eA==')}\nlocals().update(k=1)"},
		example{code: "mine = load_dataframe('df_a'); mine.loc[0, 'n'] = 9\nload_dataframe('df_a').n.sum() + k", result: "5.0"},
		example{code: "load_dataframe('df_b')", failure: "LookupError", message: "df_a"},
		narrowed,
		example{code: "import pandas"},
	)
}

func TestRequestsGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "outside") }))
	defer listed.Close()
	unlisted := httptest.NewServer(http.NotFoundHandler())
	defer unlisted.Close()
	rig := enginetest.New(t, func(o *engine.Options) { o.AllowHosts = []string{strings.TrimPrefix(listed.URL, "http://")} })
	for _, e := range []example{
		{code: fmt.Sprintf("import requests\nrequests.get(%q).text", listed.URL), result: `"outside"`},
		{code: fmt.Sprintf("import urllib.request\nurllib.request.urlopen(%q)", unlisted.URL), failure: "HTTPError", denied: "network", hint: "GLOVEBOX_ALLOW_HOSTS"},
		{code: `
import http.server, threading, urllib.request
own = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.handle_request).start()
urllib.request.urlopen(f"http://127.0.0.1:{own.server_port}").status`, result: "200", stderr: "GET /"},
	} {
		e.check(t, rig.Run(t, e.asRequest()))
	}
}
