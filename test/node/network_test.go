package node

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func startOrigin(t *testing.T, start func(http.Handler) *httptest.Server) *httptest.Server {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "got %d", len(body))
	}))
	t.Cleanup(server.Close)
	return server
}

func TestClientsReachOnlyListedHosts(t *testing.T) {
	t.Parallel()
	plain, secure := startOrigin(t, httptest.NewServer), startOrigin(t, httptest.NewTLSServer)
	other, otherSecure := startOrigin(t, httptest.NewServer), startOrigin(t, httptest.NewTLSServer)
	e := enginetest.New(t, func(o *engine.Options) {
		o.AllowHosts = []string{plain.Listener.Addr().String(), secure.Listener.Addr().String()}
	}).Engine
	ca := engine.InputFile{Name: "ca.pem", Content: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})}

	clients := []struct {
		name     string
		language engine.Language
		setUp    string
		post     string // takes the URL
	}{
		{"fetch", engine.Node, `const tls = require("tls"), { connect } = tls, ca = require("fs").readFileSync("ca.pem");
			tls.connect = (options) => connect({ ...options, ca })`,
			`await (await fetch(%q, { method: "POST", body: "x".repeat(300000) })).text()`},
		{"axios", engine.Node, `require("https").globalAgent.options.ca = require("fs").readFileSync("ca.pem")`,
			`(await require("axios").post(%q, "x".repeat(300000))).data`},
		{"requests", engine.Python, "import requests",
			`r = requests.post(%q, "x" * 300000, verify="ca.pem"); r.raise_for_status(); r.text`},
	}
	for _, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			s := open(t, e, engine.Sandbox{Language: client.language})
			post := func(url string, w want) step { return cell(fmt.Sprintf(client.post, url), w) }
			refused := want{error: "GLOVEBOX_ALLOW_HOSTS", denied: "network"}
			s.do(
				step{engine.Request{Code: client.setUp, Files: []engine.InputFile{ca}}, want{}},
				post(plain.URL, want{result: `"got 300000"`}),
				post(secure.URL, want{result: `"got 300000"`}),
				post(plain.URL+"?to="+secure.URL, want{result: `"got 0"`}),
				post(other.URL, refused),
				post(otherSecure.URL, refused),
				post(secure.URL+"?to="+other.URL, refused),
			)
		})
	}

	t.Run("a one-shot run ends with a connection kept alive", func(t *testing.T) {
		want{stdout: "got 0\n"}.run(t, e, engine.Request{Code: fmt.Sprintf(`fetch(%q).then((r) => r.text()).then(console.log); 1`, plain.URL)})
	})
	t.Run("certificates are still checked", func(t *testing.T) {
		want{error: "fetch failed", trace: "certificate"}.run(t, e, engine.Request{Code: fmt.Sprintf(`await fetch(%q)`, secure.URL)})
	})
	t.Run("the sandbox's own loopback", func(t *testing.T) {
		want{result: `"own"`}.run(t, e, engine.Request{Code: ownServer})
	})
}

const ownServer = `const server = require("http").createServer((_, reply) => reply.end("own")).listen(8000)
	const text = await (await fetch("http://localhost:8000")).text()
	server.close(); server.closeAllConnections(); text`

func TestWithNoListARefusalNamesTheSetting(t *testing.T) {
	host := startOrigin(t, httptest.NewServer)
	refused := want{error: "GLOVEBOX_ALLOW_HOSTS"}
	openShared(t, engine.Sandbox{}).do(
		cell(fmt.Sprintf(`await fetch(%q)`, host.URL), refused),
		cell(fmt.Sprintf(`await require("axios").get(%q)`, host.URL), refused),
		cell(ownServer, want{result: `"own"`}),
	)
}
