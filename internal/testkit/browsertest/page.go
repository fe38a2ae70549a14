package browsertest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Page is a browser tab, closed when its test ends. Its methods fail the test on an error.
type Page struct {
	Document

	mu       sync.Mutex
	errors   []string
	contexts []runtime.ExecutionContextID
}

// Open loads url in a new window of 1280 by 900 pixels, after any steps that prepare it.
func Open(t testing.TB, url string, before ...chromedp.Action[chromedp.Void]) *Page {
	t.Helper()
	p := &Page{}
	ctx, cancel := chromedp.NewContext(browser(t), chromedp.WithNewWindow(true), chromedp.WithListener(p.hear))
	t.Cleanup(cancel)
	p.Document = Document{t: t, ctx: ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("opening a tab: %v", err)
	}
	p.Do(append(before, chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))...)
	return p
}

// InZone puts the reader in a time zone.
func InZone(zone string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
		return err
	})
}

// Press presses "Enter", or the keys for "Paste".
func (p *Page) Press(key string) {
	p.t.Helper()
	event := map[string]input.DispatchKeyEventParams{
		"Enter": {Type: "keyDown", Key: "Enter", Text: "\r"},
		"Paste": {Type: "keyDown", Commands: []string{"paste"}},
	}[key]
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, event)
	p.must(err)
}

func (p *Page) hear(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExecutionContextCreated:
		p.contexts = append(p.contexts, event.Context.ID)
	case *runtime.EventExceptionThrown:
		text := event.ExceptionDetails.Text
		if thrown := event.ExceptionDetails.Exception; thrown != nil {
			text += " " + thrown.Description
		}
		p.errors = append(p.errors, text)
	case *runtime.EventConsoleAPICalled:
		if event.Type == "error" && len(event.Args) > 0 {
			p.errors = append(p.errors, string(event.Args[0].Value)+event.Args[0].Description)
		}
	case *log.EventEntryAdded:
		if event.Entry.Level == "error" {
			p.errors = append(p.errors, event.Entry.Text)
		}
	}
}

// Errors returns the errors in the console of the page and its frames.
func (p *Page) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

// Report waits for a report's sandboxed frame to show something, and returns it.
func (p *Page) Report() Document {
	p.t.Helper()
	return p.Frame(`location.href === "about:srcdoc" && document.querySelector("#report > *, #failure > *") !== null`)
}

// Frame waits for a frame in which a JavaScript expression is truthy, and returns it.
func (p *Page) Frame(condition string) Document {
	p.t.Helper()
	frame := p.Document
	p.await(func() string { return condition + " in a frame; the console has " + strings.Join(p.Errors(), "\n") }, func() bool {
		p.mu.Lock()
		contexts := slices.Clone(p.contexts)
		p.mu.Unlock()
		return slices.ContainsFunc(contexts, func(id runtime.ExecutionContextID) bool {
			frame.id = id
			return frame.holds(condition)
		})
	})
	return frame
}

// Resize sets the size of the window.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	p.Do(chromedp.EmulateViewport(width, height))
}

// Prefer sets the reader's colour scheme: "light" or "dark".
func (p *Page) Prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	}))
}

// Download returns the name and the content of the file that start downloads.
func (p *Page) Download(start func()) (name, content string) {
	p.t.Helper()
	dir := p.t.TempDir()
	behavior := cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}
	_, err := chromedp.CallBrowser(p.ctx, cdpbrowser.SetDownloadBehavior, behavior)
	p.must(err)
	start()
	var data []byte
	p.await(func() string { return "a download" }, func() bool {
		entries, _ := os.ReadDir(dir)
		if len(entries) != 1 || filepath.Ext(entries[0].Name()) == ".crdownload" {
			return false
		}
		name = entries[0].Name()
		data, _ = os.ReadFile(filepath.Join(dir, name))
		return len(data) > 0
	})
	return name, string(data)
}

// Screenshot saves the whole page as a PNG.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	// A frame is painted only where it is within the window.
	var size [3]int64
	p.Eval(`[innerWidth, innerHeight, document.documentElement.scrollHeight]`, &size)
	p.Resize(size[0], size[2])
	defer p.Resize(size[0], size[1])
	image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	p.must(err)
	p.must(os.WriteFile(path, image, 0o600))
}

// Photograph leaves pictures of the page, wide and light and then narrow and dark,
// in the directory that GLOVEBOX_SCREENSHOTS names. Without one it does nothing.
func (p *Page) Photograph(name string) {
	p.t.Helper()
	dir := os.Getenv("GLOVEBOX_SCREENSHOTS")
	if dir == "" {
		return
	}
	const redraw = time.Second
	p.Do(chromedp.Sleep(redraw))
	p.Screenshot(filepath.Join(dir, name+"-wide.png"))
	p.Prefer("dark")
	p.Resize(390, 800)
	p.Do(chromedp.Sleep(redraw))
	p.Screenshot(filepath.Join(dir, name+"-narrow.png"))
	p.Prefer("light")
	p.Resize(1280, 900)
}
