package httpkit_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/testkit/storetest"
)

func newGate() httpkit.Gate {
	return httpkit.Gate{Authenticate: httpkit.Local, Limits: httpkit.DefaultLimits(), Logger: slog.New(slog.DiscardHandler)}
}

func door(handle httpkit.Handler) httpkit.Door {
	return httpkit.Door{KeyHeader: "X-Token", Routes: []httpkit.Route{
		{Pattern: "POST /private", Handle: handle},
		{Pattern: "GET /public", Handle: handle, Public: true},
	}}
}

func whoami(w http.ResponseWriter, r *http.Request) error {
	c := httpkit.CallerOf(r.Context())
	_, err := fmt.Fprintf(w, "key=%s tenant=%s role=%s scope=%s base=%s", c.Key, c.Tenant, c.Role, c.Scope, storetest.BaseURL(r.Context()))
	return err
}

// send takes a request line, and headers as name, value, name, value.
func send(gate httpkit.Gate, handle httpkit.Handler, line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "http://localhost:9385"+target, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Add(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	gate.Handler(door(handle)).ServeHTTP(w, r)
	return w
}

func expect(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("got %d %s, want %d with %q", w.Code, w.Body, status, text)
	}
}

func TestKeys(t *testing.T) {
	gate := newGate()
	gate.Authenticate = httpkit.Keyring([]httpkit.Key{
		{Name: "first", Secret: "one"},
		{Name: "second", Secret: "two", Grant: httpkit.Grant{Role: "rep"}, Scope: "rep/3"},
	})
	for _, c := range []struct {
		headers []string
		status  int
		text    string
	}{
		{nil, 401, "Authorization: Bearer"},
		{[]string{"Authorization", "Bearer on"}, 401, "not one of"},
		{[]string{"Authorization", "Basic one"}, 401, "needs an API key"},
		{[]string{"Authorization", "bearer one"}, 200, "key=first tenant= "},
		{[]string{"X-Token", "two", httpkit.TenantHeader, "acme"}, 200, "key=second tenant=acme role=rep scope=rep/3"},
		{[]string{"X-Token", "two", httpkit.TenantHeader, "a", httpkit.TenantHeader, "b"}, 422, "more than one"},
		{[]string{"X-Token", "two", httpkit.TenantHeader, strings.Repeat("a", 129)}, 422, "at most 128"},
	} {
		expect(t, send(gate, whoami, "POST /private", "", c.headers...), c.status, c.text)
	}
	expect(t, send(gate, whoami, "GET /public", ""), 200, "key= ")

	gate.Authenticate = httpkit.Open
	expect(t, send(gate, whoami, "POST /private", "", "X-Token", "two", httpkit.TenantHeader, "acme"), 200, "key=open tenant= ")
}

func TestWebPagesAreKeptOut(t *testing.T) {
	public := &url.URL{Scheme: "https", Host: "box.example", Path: "/glovebox"}
	named := httpkit.Sites{Hosts: []string{"sandbox"}}
	for _, c := range []struct {
		sites   httpkit.Sites
		headers []string
		status  int
		text    string
	}{
		{httpkit.Sites{}, []string{"Host", "[::1]:80"}, 200, "base=http://[::1]:80"},
		{httpkit.Sites{}, []string{"Host", "192.0.2.7:9385"}, 200, "base=http://192.0.2.7:9385"},
		{httpkit.Sites{}, []string{"Host", "page.example:9385"}, 403, "Host"},
		{httpkit.Sites{}, []string{"Host", "localhost.page.example"}, 403, "Host"},
		{httpkit.Sites{}, []string{"Origin", "http://localhost:9385"}, 200, ""},
		{httpkit.Sites{}, []string{"Origin", "http://localhost:3000"}, 403, "Origin"},
		{httpkit.Sites{}, []string{"Origin", "null"}, 403, "Origin"},
		{httpkit.Sites{}, []string{"Sec-Fetch-Site", "cross-site"}, 403, "another origin"},
		{named, []string{"Host", "Sandbox:8194"}, 200, ""},
		{named, []string{"Host", "192.0.2.7"}, 403, "Host"},
		{httpkit.Sites{AnyHost: true}, []string{"Host", "any.example", "X-Forwarded-Proto", "https"}, 200, "base=https://any.example"},
		{httpkit.Sites{AnyHost: true}, []string{"Origin", "https://page.example"}, 403, "Origin"},
		{httpkit.Sites{PublicURL: public}, []string{"Host", "box.example"}, 200, "base=https://box.example/glovebox"},
		{httpkit.Sites{PublicURL: public}, []string{"Origin", "https://box.example"}, 200, ""},
	} {
		gate := newGate()
		gate.Sites = c.sites
		expect(t, send(gate, whoami, "POST /private", "", c.headers...), c.status, c.text)
	}
	gate := newGate()
	gate.Sites = named
	expect(t, send(gate, whoami, "GET /public", "", "Host", "192.0.2.7", "Origin", "https://page.example"), 200, "")
}

func TestErrorsBecomeProblems(t *testing.T) {
	var log strings.Builder
	gate := newGate()
	gate.Logger = slog.New(slog.NewJSONHandler(&log, nil))
	failing := func(err error) *httptest.ResponseRecorder {
		return send(gate, func(http.ResponseWriter, *http.Request) error { return err }, "POST /private?q=users-query", "", "X-Request-Id", "r-1")
	}

	busy := failing(httpkit.WithMember(fault.Busy.Errorf("users-data"), "more", 7))
	var problem map[string]any
	if err := json.Unmarshal(busy.Body.Bytes(), &problem); err != nil {
		t.Fatal(err)
	}
	const want = "map[detail:users-data more:7 request_id:r-1 status:429 title:Too Many Requests type:about:blank]"
	if h := busy.Header(); fmt.Sprint(problem) != want || h.Get("Retry-After") == "" || h.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %v with %v", problem, h)
	}
	if broken := failing(errors.New("/secret/path")); broken.Code != 500 || strings.Contains(broken.Body.String(), "secret") {
		t.Errorf("an internal error became %d %s", broken.Code, broken.Body)
	}
	if text := log.String(); !strings.Contains(text, "/secret/path") || strings.Contains(text, "users-") {
		t.Errorf("the log must have the service's errors, and none of the caller's text:\n%s", text)
	}
	expect(t, send(gate, func(http.ResponseWriter, *http.Request) error { panic("oops") }, "POST /private", ""), 500, "request_id")
	expect(t, send(gate, whoami, "GET /private", ""), 405, "takes POST")
	expect(t, send(gate, whoami, "GET /nowhere", ""), 404, "no route")
	expect(t, send(gate, whoami, "POST /public/../private", ""), 422, "has a part")
}

func TestJSONBodies(t *testing.T) {
	gate := newGate()
	gate.Limits.BodyBytes, gate.Limits.JSONDepth = 100, 3
	echo := func(w http.ResponseWriter, r *http.Request) error {
		var body struct {
			Count int `json:"count"`
			Value any `json:"value"`
		}
		if err := httpkit.ReadJSON(r, &body); err != nil {
			return err
		}
		return httpkit.WriteJSON(w, http.StatusOK, body)
	}
	for _, c := range []struct {
		body   string
		status int
		text   string
	}{
		{`{"value": [123456789012345678901234567890]}`, 200, "[123456789012345678901234567890]"},
		{`{"value": ["[[[[\"[[[[", "\\", [1]]}`, 200, "[1]"},
		{`{"value": ["\\", [[1]]]}`, 422, "depth limit of 3"},
		{`{"value": "` + strings.Repeat("x", 100) + `"}`, 413, "100 bytes (limits.body)"},
		{`{"count": "3"}`, 422, "count: expected an integer, found string"},
		{`{"cuont": 3}`, 422, `unknown field \"cuont\"`},
		{`[]`, 422, "expected an object"},
		{`{"count": `, 422, "not valid JSON"},
		{`{count: 3}`, 422, "at byte 2"},
		{`{} {}`, 422, "more follows"},
		{"{\"value\": \"\xff\"}", 422, "UTF-8"},
	} {
		expect(t, send(gate, echo, "POST /private", c.body, "Content-Type", "application/json; charset=utf-8"), c.status, c.text)
	}
	expect(t, send(gate, echo, "POST /private", "{}", "Content-Type", "text/plain"), 415, "application/json")
	expect(t, send(gate, echo, "POST /private", "{}"), 415, "application/json")
	expect(t, send(gate, echo, "POST /private", ""), 200, `"count":0`)
}

func TestStreams(t *testing.T) {
	streaming := func(events int, err error) *httptest.ResponseRecorder {
		return send(newGate(), func(w http.ResponseWriter, r *http.Request) error {
			stream := httpkit.NewStream(w, r)
			for range events {
				stream.Send("line", "a\nb")
			}
			return stream.Finish("end", 1, err)
		}, "POST /private", "")
	}
	expect(t, streaming(1, nil), 200, "event: line\ndata: \"a\\nb\"\n\nevent: end\ndata: 1\n\n")
	expect(t, streaming(0, fault.Busy.Errorf("full")), 429, "full")
	expect(t, streaming(1, fault.Busy.Errorf("full")), 200, "event: error\ndata: {\"detail\":\"full\"")
}

// dial returns a raw connection to a server whose patience is short.
func dial(t *testing.T, handle httpkit.Handler) net.Conn {
	t.Helper()
	gate := newGate()
	gate.Limits.StallTimeout = 300 * time.Millisecond
	server := httptest.NewServer(gate.Handler(door(handle)))
	t.Cleanup(server.Close)
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func TestATricklingBodyIsCutOff(t *testing.T) {
	t.Parallel()
	outcome := make(chan error, 1)
	conn := dial(t, func(_ http.ResponseWriter, r *http.Request) error {
		_, err := httpkit.ReadBody(r)
		outcome <- err
		return err
	})
	fmt.Fprint(conn, "POST /private HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n")
	for {
		select {
		case err := <-outcome:
			if p, ok := errors.AsType[*httpkit.Problem](err); !ok || p.Status != http.StatusRequestTimeout {
				t.Fatalf("got %v, want a 408", err)
			}
			return
		case <-time.After(50 * time.Millisecond):
			fmt.Fprint(conn, "x")
		}
	}
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	t.Parallel()
	outcome := make(chan error, 1)
	conn := dial(t, func(w http.ResponseWriter, r *http.Request) error {
		stream := httpkit.NewStream(w, r)
		for sent := 0; r.Context().Err() == nil && sent < 1000; sent++ {
			stream.Send("noise", strings.Repeat("x", 1<<18))
		}
		outcome <- r.Context().Err()
		return stream.Finish("end", nil, nil)
	})
	fmt.Fprint(conn, "GET /public HTTP/1.1\r\nHost: localhost\r\n\r\n")
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Fatalf("the request's context has %v", err)
	}
}

func TestASlowHandlerIsNotAStalledClient(t *testing.T) {
	t.Parallel()
	conn := dial(t, func(w http.ResponseWriter, r *http.Request) error {
		body, err := httpkit.ReadBody(r)
		time.Sleep(time.Second)
		return errors.Join(err, r.Context().Err(), httpkit.WriteJSON(w, http.StatusOK, string(body)))
	})
	fmt.Fprint(conn, "POST /private HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\nhi")
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(reply.Body); string(body) != "\"hi\"\n" {
		t.Fatalf("got %q, %v", body, err)
	}
}

func TestAClientThatSendsAllBeforeItReadsLearnsWhy(t *testing.T) {
	server := httptest.NewServer(newGate().Handler(door(func(_ http.ResponseWriter, r *http.Request) error {
		_, err := httpkit.Body(r, 1<<20, "limits.upload")
		return err
	})))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const size = 48 << 20 // more than the sockets' buffers hold
	fmt.Fprintf(conn, "POST /private HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", size)
	if _, err := conn.Write(make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	if reply, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || reply.StatusCode != http.StatusRequestEntityTooLarge {
		t.Fatalf("got %v, %v", reply, err)
	}
}

func TestHalfAReplyIsNotAWholeOne(t *testing.T) {
	conn := dial(t, func(w http.ResponseWriter, _ *http.Request) error {
		_, _ = w.Write(make([]byte, 1<<13))
		return errors.New("the disk failed")
	})
	fmt.Fprint(conn, "GET /public HTTP/1.1\r\nHost: localhost\r\n\r\n")
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err == nil {
		_, err = io.ReadAll(reply.Body)
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("the client saw %v", err)
	}
}
