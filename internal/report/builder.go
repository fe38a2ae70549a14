// Package report turns a model's JSX into a self-contained HTML file. The code is
// compiled in a jailed helper, inspected in one sandbox and rendered against its
// frames in another, and in the browser it stays inside a sandboxed frame.
package report

import (
	"cmp"
	"context"
	_ "embed"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	_ "time/tzdata" // a host may have no zones of its own

	"golang.org/x/text/language"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// Defaults for Options.
const (
	DefaultMaxDataBytes  = 32 << 20
	DefaultRenderTimeout = 30 * time.Second
)

//go:embed guide.md
var guide string

// Guide tells a model, in Markdown, how to write a report.
func Guide() string { return guide }

// Options configure a Builder. Zero values are defaults.
type Options struct {
	// MaxDataBytes bounds a report's frames together, as JSON.
	MaxDataBytes int64
	// RenderTimeout bounds the trial render.
	RenderTimeout time.Duration
	// FrameAncestors are the sites that may embed a served report.
	FrameAncestors []string
	// Theme, Locale and TimeZone are for reports that name none.
	Theme, Locale, TimeZone string
	// Chromium is the program that exports reports. Without one, PATH is searched.
	Chromium string
}

// Spec is a report to be made.
type Spec struct {
	// Code is JSX or TSX: bare, in a Markdown fence or between <code> tags.
	Code string
	// Frames maps names that the code may load to ids. Any other name is taken
	// for an id, and only the frames that the code loads go in the file.
	Frames map[string]string
	// Title defaults to the report's first heading.
	Title string
	// Theme is "auto", "light" or "dark". Locale is a BCP 47 tag, or empty for the reader's own.
	Theme, Locale string
	// TimeZone is the one in which the code sees dates, by its IANA name.
	TimeZone string
	// HideProvenance leaves out where the frames came from. ShowCode adds their SQL or Python.
	HideProvenance, ShowCode bool

	// warnings are known before the report is verified.
	warnings []string
}

// Builder compiles, verifies, packages and stores reports. It is safe for concurrent use.
type Builder struct {
	engine   *engine.Engine
	store    *store.Store
	tools    *toolchain.Toolchain
	options  Options
	compiler *compiler
	kit      atomic.Pointer[kit]
}

// New returns a Builder, which installs the kit and starts its helpers when first needed.
func New(e *engine.Engine, st *store.Store, tools *toolchain.Toolchain, o Options) *Builder {
	o.MaxDataBytes = cmp.Or(o.MaxDataBytes, DefaultMaxDataBytes)
	o.RenderTimeout = cmp.Or(o.RenderTimeout, DefaultRenderTimeout)
	return &Builder{engine: e, store: st, tools: tools, options: o, compiler: newCompiler(e)}
}

// Close stops the helpers.
func (b *Builder) Close() { b.compiler.close() }

// Compile turns JSX or TSX into CommonJS that calls React.createElement. A syntax error is Diagnostics.
func (b *Builder) Compile(ctx context.Context, code string) (string, error) {
	result, err := b.compiler.compile(ctx, transformation{Code: code, CommonJS: true})
	return result.Code, err
}

// Create verifies a report and stores it. Whatever a change to the code can mend is Diagnostics.
func (b *Builder) Create(ctx context.Context, c store.Caller, spec Spec) (store.Report, error) {
	spec.Theme = cmp.Or(spec.Theme, b.options.Theme, "auto")
	spec.Locale = cmp.Or(spec.Locale, b.options.Locale)
	spec.TimeZone = cmp.Or(spec.TimeZone, b.options.TimeZone, "UTC")
	if err := cmp.Or(spec.CheckAppearance(), b.compiler.checkSize(spec.Code)); err != nil {
		return store.Report{}, err
	}
	dataDir, err := b.store.StageDir()
	if err != nil {
		return store.Report{}, err
	}
	defer os.RemoveAll(dataDir)

	d := &draft{Builder: b, caller: c, spec: spec, source: Extract(spec.Code), dataDir: dataDir}
	if err := d.verify(ctx); err != nil {
		return store.Report{}, store.ExplainFull(err)
	}
	return d.save(ctx)
}

var hostsOwnZone = regexp.MustCompile(`^(Local|localtime|Factory|posix|right/)`)

// CheckAppearance checks the theme, the locale and the time zone. Each may be empty.
func (s Spec) CheckAppearance() error {
	theme, locale := s.Theme, s.Locale
	switch theme {
	case "", "auto", "light", "dark":
	default:
		return fault.Invalid.Errorf("the theme %.40q is not auto, light or dark", theme)
	}
	if tag, err := language.Raw.Parse(locale); locale != "" && (err != nil || !strings.EqualFold(tag.String(), locale)) {
		return fault.Invalid.Errorf("the locale %.40q is not a language tag such as en-US or de", locale)
	}
	// A browser knows the zones of the IANA database, but not the host's own names for them.
	if _, err := time.LoadLocation(s.TimeZone); err != nil || hostsOwnZone.MatchString(s.TimeZone) {
		return fault.Invalid.Errorf("the time zone %.40q is not a name such as UTC or Europe/Berlin", s.TimeZone)
	}
	if s.ShowCode && s.HideProvenance {
		return fault.Invalid.Errorf("show_code needs provenance, which is off")
	}
	return nil
}
