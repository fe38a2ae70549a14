package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const pollInterval = 25 * time.Millisecond

// Document is a page, or a frame within one.
type Document struct {
	t   testing.TB
	ctx context.Context
	id  runtime.ExecutionContextID // zero for the page itself
}

// Do runs chromedp actions on the page.
func (d Document) Do(steps ...chromedp.Action[chromedp.Void]) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.ctx, patience)
	defer cancel()
	d.must(chromedp.Do(ctx, steps...))
}

// Eval runs JavaScript as if on a click, awaits its value, and decodes that into result unless result is nil.
func (d Document) Eval(script string, result any) {
	d.t.Helper()
	d.must(d.eval(script, result))
}

func (d Document) eval(script string, result any) error {
	ctx, cancel := context.WithTimeout(d.ctx, patience)
	defer cancel()
	reply, err := chromedp.Call(ctx, runtime.Evaluate, runtime.EvaluateParams{
		Expression: script, ContextID: d.id, ReturnByValue: new(true), AwaitPromise: new(true), UserGesture: new(true),
	})
	switch {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return fmt.Errorf("%s: %s", script, reply.Result.Description)
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result.Value, result)
}

// Text returns the text that a reader can see.
func (d Document) Text() string {
	d.t.Helper()
	var text string
	d.Eval(`document.body.innerText`, &text)
	return text
}

// Count returns how many elements match a selector.
func (d Document) Count(selector string) int {
	d.t.Helper()
	var count int
	d.Eval(fmt.Sprintf(`document.querySelectorAll(%q).length`, selector), &count)
	return count
}

// Wait returns once a JavaScript expression is truthy.
func (d Document) Wait(condition string) {
	d.t.Helper()
	d.await(func() string { return condition + " on a page that says:\n" + d.Text() }, func() bool { return d.holds(condition) })
}

// WaitText returns once the reader can see text.
func (d Document) WaitText(text string) {
	d.t.Helper()
	d.Wait(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
}

// WaitCount returns once exactly count elements match a selector.
func (d Document) WaitCount(selector string, count int) {
	d.t.Helper()
	what := func() string { return fmt.Sprintf("%d of %s; there are %d", count, selector, d.Count(selector)) }
	d.await(what, func() bool { return d.Count(selector) == count })
}

// Click clicks the first element that matches a selector, once there is one.
func (d Document) Click(selector string) {
	d.t.Helper()
	d.Eval(d.element(selector)+`.click()`, nil)
}

// Fill sets the value of an input or a select, as a reader would.
func (d Document) Fill(selector, value string) {
	d.t.Helper()
	// React notices a change only if it bypasses the element's own setter.
	d.Eval(fmt.Sprintf(`{
		const field = %s;
		Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, %q);
		for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {bubbles: true}));
	}`, d.element(selector), value), nil)
}

func (d Document) element(selector string) string {
	d.t.Helper()
	element := fmt.Sprintf(`document.querySelector(%q)`, selector)
	d.Wait(element)
	return element
}

func (d Document) holds(condition string) bool {
	var holds bool
	return d.eval("Boolean("+condition+")", &holds) == nil && holds
}

func (d Document) await(what func() string, done func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			d.t.Fatalf("gave up waiting for %s", what())
		}
	}
}

func (d Document) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
