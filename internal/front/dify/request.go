package dify

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// request leaves out enable_network: Dify always sets it, and the operator decides.
type request struct {
	Language string `json:"language"`
	Code     string `json:"code"`
	Preload  string `json:"preload"`
}

// preloaded are the modules that Dify's own service leaves imported, and that some scripts count on.
var preloaded = []string{"os", "sys", "traceback"}

func readJob(r *http.Request) (engine.Request, error) {
	var body request
	var err error
	switch httpkit.MediaType(r) {
	case "application/x-www-form-urlencoded", "multipart/form-data":
		body, err = readForm(r)
	default:
		err = httpkit.ReadLooseJSON(r, &body)
	}
	if err != nil {
		return engine.Request{}, err
	}
	language, err := parseLanguage(body.Language)
	if err != nil {
		return engine.Request{}, err
	}
	if body.Code == "" {
		return engine.Request{}, fault.Invalid.Errorf("code is required")
	}
	if body.Preload != "" {
		body.Code = body.Preload + "\n" + body.Code
	}
	return engine.Request{
		Sandbox: engine.Sandbox{Language: language, Imports: preloaded},
		Code:    body.Code, Mode: engine.Script, Transient: true, DropOutputs: true,
		// Dify writes a node's inputs into the script.
		MaxCodeBytes: int(httpkit.LimitsOf(r.Context()).BodyBytes),
	}, nil
}

// readForm parses from memory, so that nothing spills into temporary files. A
// web page can post a form, but not without its Origin, which the gate refuses.
func readForm(r *http.Request) (request, error) {
	content, err := httpkit.ReadBody(r)
	if err != nil {
		return request{}, err
	}
	// Behind a MaxBytesReader, the parser drops its own cap of 10 MB.
	size := int64(len(content))
	form := &http.Request{Method: r.Method, Header: r.Header, Body: http.MaxBytesReader(nil, io.NopCloser(bytes.NewReader(content)), size)}
	if err = form.ParseForm(); err == nil {
		err = form.ParseMultipartForm(size)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return request{}, fault.Invalid.Errorf("the form can't be read: %w", err)
	}
	return request{Language: form.PostFormValue("language"), Code: form.PostFormValue("code"), Preload: form.PostFormValue("preload")}, nil
}

func parseLanguage(name string) (engine.Language, error) {
	language, err := engine.ParseLanguage(name)
	if err != nil || language != engine.Python && language != engine.Node {
		return "", fault.Invalid.Errorf("unsupported language %.40q: use python3 or nodejs", name)
	}
	return language, nil
}
