// Package browsertest drives one headless Chromium for a package's tests.
package browsertest

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"glovebox/internal/testkit/devtool"
)

// patience bounds each wait. It is long because only a failing test ever uses it up.
const patience = 3 * time.Minute

var shared struct {
	sync.Mutex
	ctx  context.Context
	stop context.CancelFunc
}

func browser(t testing.TB) context.Context {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.ctx != nil {
		return shared.ctx
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(devtool.Path(t, "chromium")), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("lang", "en-US"), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// Whatever a page under test tries, it reaches no further than this machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		// This keeps a sandboxed frame in its page's process, where one session sees its console from the start.
		// Origins and policies are enforced as ever.
		chromedp.Flag("disable-features", "Translate,IsolateSandboxedIframes"),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	stop := func() {
		stopBrowser()
		stopAllocator()
	}
	if err := chromedp.Do(ctx); err != nil {
		stop()
		t.Fatalf("starting Chromium: %v", err)
	}
	shared.ctx, shared.stop = ctx, stop
	return ctx
}

// Close ends the browser, if one was started. Call it when all tests have run.
func Close() {
	shared.Lock()
	defer shared.Unlock()
	if shared.stop != nil {
		shared.stop()
	}
	shared.ctx, shared.stop = nil, nil
}
