package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A browser is headless Chromium, which can resolve no name.
type browser struct {
	d    *daemon
	ctx  context.Context
	card atomic.Int64 // the JavaScript context of the last view that was loaded
}

func newBrowser(d *daemon) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("HARNESS_CI") == "1" {
		d.t.Fatal(err)
	} else if err != nil {
		d.t.Skip("needs chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+d.Home, "PATH="+os.Getenv("PATH")), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		// In the page's process the test can look into a view. The view's own limits stay.
		chromedp.Flag("disable-features", "IsolateSandboxedIframes"), chromedp.Flag("disable-site-isolation-trials", true),
	)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	d.t.Cleanup(stop)
	b := &browser{d: d}
	b.ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(b.listen))
	d.t.Cleanup(stop)
	d.Must(chromedp.Do(b.ctx))
	return b
}

func (b *browser) listen(event any) {
	switch e := event.(type) {
	case *runtime.EventExecutionContextCreated:
		if !strings.HasPrefix(e.Context.Origin, "http") && e.Context.Name == "" {
			b.card.Store(int64(e.Context.ID))
		}
	case *runtime.EventExceptionThrown:
		b.d.t.Errorf("a script failed: %v", e.ExceptionDetails)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.d.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	b.d.Must(chromedp.Do(ctx, steps...))
}

// eval returns the value of an expression as text, or else the failure.
func (b *browser) eval(inCard bool, expression string) string {
	params := runtime.EvaluateParams{
		Expression:   fmt.Sprintf("(async () => String(await (%s)))().catch((e) => 'failed: ' + e)", expression),
		AwaitPromise: new(true), ReturnByValue: new(true),
	}
	if inCard {
		params.ContextID = runtime.ExecutionContextID(b.card.Load())
	}
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	var value string
	got, err := chromedp.Call(ctx, runtime.Evaluate, params)
	if err == nil {
		err = json.Unmarshal(got.Result.Value, &value)
	}
	if err != nil {
		return "failed: " + err.Error()
	}
	return value
}

// await waits until an expression's value has a part, and returns that value.
func (b *browser) await(inCard bool, expression, part string) (value string) {
	b.d.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if value = b.eval(inCard, expression); strings.Contains(value, part) && !strings.HasPrefix(value, "failed: ") {
			return value
		}
	}
	b.shoot("failure")
	b.d.t.Fatalf("%s is %q, and never had %q; the page says:\n%s", expression, value, part, b.eval(false, "document.body.innerText"))
	return ""
}

func query(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b *browser) see(selector, part string) {
	b.d.t.Helper()
	b.await(false, query(selector)+".innerText", part)
}

// click uses the mouse, on something that has stopped moving.
func (b *browser) click(inCard bool, selector string) {
	b.d.t.Helper()
	const rect = `(e => (e.scrollIntoView({block: "nearest"}), e.checkVisibility() && !e.disabled && JSON.stringify(e.getBoundingClientRect())))(%s)`
	type box struct{ X, Y, Width, Height float64 }
	var at, last box
	b.d.Await(selector+" to stand still", func() bool {
		time.Sleep(100 * time.Millisecond)
		last, at = at, decode[box](b.d, b.await(inCard, fmt.Sprintf(rect, query(selector)), "width"))
		if inCard {
			frame := decode[box](b.d, b.eval(false, "JSON.stringify("+query(".card iframe")+".getBoundingClientRect())"))
			at.X, at.Y = at.X+frame.X, at.Y+frame.Y
		}
		return at == last
	})
	b.do(chromedp.MouseClickXY(at.X+at.Width/2, at.Y+at.Height/2))
}

func (b *browser) say(prompt string) {
	b.d.t.Helper()
	b.click(false, "#prompt")
	b.do(chromedp.KeyEvent(prompt + "\r"))
}

// shoot saves a screenshot in the folder that HARNESS_SCREENSHOTS names, if any.
func (b *browser) shoot(name string) {
	if dir := os.Getenv("HARNESS_SCREENSHOTS"); dir != "" {
		time.Sleep(500 * time.Millisecond)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.d.Must(err)
		b.d.Must(os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}
