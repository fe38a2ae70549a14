package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"
)

const (
	helperName = "glovebox-jsx"
	// helperStack allows a few hundred levels of nesting, and makes a deeper source fail at once.
	helperStack = 4 << 20
	// helperSlack is the garbage that may gather before a collection, which would otherwise follow every few compiles.
	helperSlack = 32 << 20
)

// transformation is a request to the helper.
type transformation struct {
	Code string
	// CommonJS turns imports into require calls. Without it they stay, and there is a source map.
	CommonJS bool
}

// transformed is the helper's reply.
type transformed struct {
	Code        string
	SourceMap   string
	Diagnostics Diagnostics
}

// The helper is this same binary under another name, in a jail.
func init() {
	if len(os.Args) > 0 && os.Args[0] == helperName {
		// During init this goroutine is locked to its thread, and each switch to another would wake a second.
		go func() {
			serveTransformations(os.NewFile(3, "server"))
			os.Exit(0)
		}()
		select {}
	}
}

func serveTransformations(server *os.File) {
	// esbuild hands one file from goroutine to goroutine, which is quickest on one thread.
	runtime.GOMAXPROCS(1)
	debug.SetMaxStack(helperStack)
	debug.SetTraceback("none")
	ballast := make([]byte, helperSlack)
	defer runtime.KeepAlive(ballast)

	requests, replies := json.NewDecoder(server), json.NewEncoder(server)
	replies.SetEscapeHTML(false)
	for {
		var request transformation
		if requests.Decode(&request) != nil || replies.Encode(transform(request)) != nil {
			return
		}
	}
}

// transform reads the code as TypeScript, and failing that as JavaScript, which
// allows a bare ">" in text. The reading that got further has the true error.
func transform(request transformation) transformed {
	result := transformAs(api.LoaderTSX, request)
	if len(result.Diagnostics) == 0 {
		return result
	}
	if plain := transformAs(api.LoaderJSX, request); len(plain.Diagnostics) == 0 || plain.Diagnostics[0].Line > result.Diagnostics[0].Line {
		result = plain
	}
	if len(result.Diagnostics) == 0 || request.CommonJS {
		return result
	}
	// Models await load_dataframe in functions that aren't async, and it needs no awaiting.
	awaited := regexp.MustCompile(`\bawait(\s+load_dataframe\s*[(<])`)
	if awaited.MatchString(request.Code) {
		return transform(transformation{Code: awaited.ReplaceAllString(request.Code, "     $1")})
	}
	return result
}

func transformAs(loader api.Loader, request transformation) transformed {
	options := api.TransformOptions{
		Loader: loader, Charset: api.CharsetUTF8, LogLevel: api.LogLevelSilent,
		// TypeScript drops an import that is unused, though it may be wrong or needed.
		TsconfigRaw: `{"compilerOptions": {"verbatimModuleSyntax": true}}`,
	}
	if request.CommonJS {
		options.Format = api.FormatCommonJS
	} else {
		options.Sourcemap, options.SourcesContent = api.SourceMapExternal, api.SourcesContentExclude
	}
	result := api.Transform(request.Code, options)
	reply := transformed{Code: string(result.Code), SourceMap: string(result.Map)}
	for _, message := range result.Errors[:min(len(result.Errors), maxDiagnostics)] {
		reply.Diagnostics = append(reply.Diagnostics, syntaxDiagnostic(message))
	}
	return reply
}

func syntaxDiagnostic(message api.Message) Diagnostic {
	d := Diagnostic{Kind: "syntax", Message: message.Text}
	var hints []string
	if at := message.Location; at != nil {
		d.Line, d.Column = at.Line, 1+utf8.RuneCountInString(at.LineText[:min(at.Column, len(at.LineText))])
		if at.Suggestion != "" {
			hints = append(hints, "write "+at.Suggestion+" here")
		}
	}
	for _, note := range message.Notes {
		if note.Location != nil {
			note.Text = fmt.Sprintf("%s line %d", note.Text, note.Location.Line)
		}
		hints = append(hints, note.Text)
	}
	if strings.Contains(message.Text, "end of file") {
		hints = append(hints, "the code stops short: close every tag and bracket")
	}
	d.Suggestion = cmp.Or(strings.Join(hints, "; "), "look for a missing or stray bracket, quote or tag at or before this place")
	return d
}
