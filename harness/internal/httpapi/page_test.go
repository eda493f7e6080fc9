package httpapi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/harness/harness/harness/internal/fake"
	"github.com/harness/harness/harness/internal/fake/modelserver"
)

func TestCardInChromium(t *testing.T) {
	app := filepath.Join(fake.NodeModule(t, "@modelcontextprotocol/server-basic-vanillajs"), "dist", "index.js")
	d := newDaemon(t)
	b := newBrowser(d)
	d.servers(fmt.Sprintf(`"clock": {"command": "node", "args": [%q, "--stdio"], "startupTimeout": "2m"}`, app), d.Entry("notes")).start("--yes")
	shown := query("#server-time") + ".textContent"
	press := func() {
		t.Helper()
		before := b.await(true, shown, "Z")
		b.click(true, "#get-time-btn")
		b.await(true, fmt.Sprintf("%[1]s > %[2]q && %[1]s.endsWith('Z')", shown, before), "true")
	}

	// Session A shows a card.
	d.model.Play(calling("clock", "get-time", ""), modelserver.Step{Text: "That is the server's time. The card can fetch it again."})
	b.do(chromedp.Navigate(d.URL + "/#token=" + d.Token))
	b.say("What time is it?")
	if at := b.await(true, shown, "Z"); !strings.Contains(d.ok("GET /v1/sessions/"+b.session(), ""), at) {
		t.Errorf("the card shows %s, which is not its call's result", at)
	}
	b.see("#items", "fetch it again")
	a := b.session()
	b.shoot("card")

	// The open card outlives the server, with the credential that it has.
	url := d.URL
	kill(d.cmd)
	b.see("main", "does not answer")
	if d.restart(); d.URL != url {
		t.Fatalf("the server moved from %s to %s", url, d.URL)
	}
	press()

	// After another restart, only session B is loaded.
	d.restart()
	b.click(false, "#new-session")
	b.see("#title", "New session")
	d.model.Play(calling("notes", "echo", `{"text": "from B"}`), modelserver.Step{Text: "B is done."})
	b.say("Something else")
	b.see("#items", "B is done.")
	d.ok("GET /v1/sessions/"+a, "", `"state":"unloaded"`)

	requests := len(d.model.Requests())
	b.click(false, fmt.Sprintf(`.session[href$="%s"]`, a))
	press()
	if s := d.snapshot("/v1/sessions/" + a); s.State != "idle" || s.Items[len(s.Items)-1].Turn != 1 || len(d.model.Requests()) != requests {
		t.Errorf("the card's call left session A %s, with %+v", s.State, s.Items)
	}
	checkSandbox(t, b)
	checkBridge(t, b)

	// What else the view may ask for waits for the person.
	b.click(true, "#open-link-btn")
	b.see(".card .banner", "wants to open https://modelcontextprotocol.io/")
	b.click(true, "#send-message-btn")
	b.see(".card .banner", "This is message text.")
	b.shoot("card-asks")
	b.click(false, ".card .banner button")
	b.await(false, query("#prompt")+".value", "This is message text.")

	d.model.Play(calling("notes", "echo", `{"text": "from A"}`), modelserver.Step{Text: "A went on."})
	b.say("")
	b.see("#items", "A went on.")
	if last := d.lastRequest(); !slices.Contains(last.Tools, "mcp__clock__get-time") || d.lastResult() != "notes echo: from A" || len(last.Results()) != 2 {
		t.Errorf("A's next turn had the tools %v and the results %v", last.Tools, last.Results())
	}
	d.Contains(d.lastRequest().Text(), "This is message text.", "[From a card of the MCP server clock]\nrow 7 is selected")

	b.click(false, "#archive")
	b.see("#items", "This card is stopped: session "+a+" is archived")
	b.shoot("card-stopped")
	b.click(false, "#unarchive")
	b.await(false, query(".card iframe")+".title", "clock")
	b.await(true, shown, "Z")
	d.servers(d.Entry("notes"))
	b.click(true, "#get-time-btn")
	b.see("#items", "This card is stopped: server clock, which made this card, is gone")
}

func (b *browser) session() string {
	_, id, _ := strings.Cut(b.await(false, "location.hash", "session="), "=")
	return id
}

func checkSandbox(t *testing.T, b *browser) {
	outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the card reached %s", r.URL) }))
	defer outside.Close()
	for expression, want := range map[string]string{
		"origin":               "null",
		"parent.document.body": "SecurityError",
		"top.sessionStorage":   "SecurityError",
		"document.cookie":      "SecurityError",
		fmt.Sprintf("fetch(%q, {mode: 'no-cors'})", outside.URL):                                               "Failed to fetch",
		fmt.Sprintf("new Promise(r => Object.assign(new Image(), {onerror: r, src: %q}))", outside.URL+"/img"): "Event",
		fmt.Sprintf("open(%q)", outside.URL):                                                                   "null",
	} {
		if got := b.eval(true, expression); !strings.Contains(got, want) {
			t.Errorf("in the card, %s is %s", expression, got)
		}
	}
	if got := b.eval(false, "new URL("+query(".card iframe")+".src).origin === origin"); got != "false" {
		t.Errorf("that the sandbox has the page's origin is %s", got)
	}
}

// checkBridge asks, from inside the view, for what this one has no button for.
func checkBridge(t *testing.T, b *browser) {
	ask := func(method, params, want string) {
		t.Helper()
		got := b.eval(true, fmt.Sprintf(`new Promise((resolve) => {
			const id = "test " + Math.random();
			addEventListener("message", ({data}) => data.id === id && resolve(JSON.stringify(data)));
			parent.postMessage({jsonrpc: "2.0", id, method: %q, params: %s}, "*");
		})`, method, params))
		if !strings.Contains(got, want) {
			t.Errorf("%s %s gave %.300s", method, params, got)
		}
	}
	ask("resources/read", `{uri: "ui://get-time/mcp-app.html"}`, "get-time-btn")
	ask("tools/call", `{name: "echo"}`, "unknown_tool")
	ask("constructor", `{}`, "-32601")
	ask("ui/open-link", `{url: "javascript:alert(1)"}`, `"isError":true`)
	ask("ui/download-file", `{contents: [{type: "resource", resource: {uri: "file:///report.csv", text: "a,b"}}]}`, `"isError":false`)
	b.see(".card .banner", "report.csv (3 B)")
	ask("ui/update-model-context", `{content: [{type: "text", text: "row 7 is selected"}]}`, `"result":{}`)
	b.see("#contexts", "clock")
	b.d.Await("the whole page", func() bool { // a click counts for a few seconds only
		b.click(true, "#send-log-btn")
		ask("ui/request-display-mode", `{mode: "fullscreen"}`, `"mode":`)
		return b.eval(false, query(".card.fullscreen")) != "null"
	})
	b.shoot("card-fullscreen")
	b.click(false, ".card .exit button")
	b.await(false, query(".card.fullscreen"), "null")
}

func TestPageInChromium(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	d := newDaemon(t)
	b := newBrowser(d)
	d.servers(d.Entry("notes"), d.Entry("tracker", "--exit-at-start"), d.Entry(markup), `"old": {"command": "old", "disabled": true}`, `"broken": {"args": []}`).start()

	b.do(chromedp.Navigate(d.URL + "/#token=wrong"))
	b.see("#login", "does not take that token")
	b.shoot("login")
	b.click(false, "#token")
	b.do(chromedp.KeyEvent(d.Token + "\r"))

	// The fleet is live, with reasons and logs.
	b.see("#fleet", "2 of 4 connected")
	b.see("#servers", markup)
	b.see("#servers", "FAKE_START_FAILURE")
	b.shoot("empty")
	const notes = `.server:has([title=notes])`
	b.click(false, notes+" summary")
	b.click(false, notes+" button")
	b.see(notes, "stopped")
	b.click(false, notes+" button")
	b.see("#fleet", "2 of 4 connected")
	b.click(false, notes+" summary")
	b.click(false, `.server:has([title=tracker]) summary`)
	b.see(`.server:has([title=tracker]) pre`, "FAKE_START_FAILURE")

	// A turn asks twice: to approve a call, and for the server.
	answer := "## Summary\n\nThe note is **saved**, as `" + markup + "`. " + markup + " [bad](javascript:alert(1))\n\n" +
		"- one\n  - nested\n- two\n\n| Server | State |\n|---|---|\n| notes | up |\n\n```go\nfmt.Println(\"done\")\n```\n" + strings.Repeat("More words. ", 130) + "THE END"
	d.model.Play(calling("notes", "elicit", `{"message": "Whose note is it?"}`), calling("notes", "fail", `{"text": "the notebook is full"}`), modelserver.Step{Text: answer})
	b.say("Save " + markup)
	b.see("#questions", "mcp__notes__elicit")
	b.see("#sessions", "needs you")
	b.shoot("approval")
	b.click(false, `.question [value=once]`)
	b.click(false, `.question input`)
	b.shoot("elicitation")
	b.do(chromedp.KeyEvent("Ada\r"))
	b.see("#items", `accept {"name":"Ada"}`)
	b.see("#questions", "mcp__notes__fail")
	b.click(false, `.question [value=deny]`)
	b.see("#items", "THE END")
	b.see("#items", "Declined by the user")
	for _, selector := range []string{"#title", "#sessions", ".user", ".assistant"} {
		b.see(selector, markup)
	}
	if got := b.eval(false, `document.querySelectorAll("img[src=x], b, .assistant a").length + " " + document.querySelectorAll(".assistant :is(h3, strong, li li, td, pre)").length`); got != "0 6" {
		t.Errorf("the counts of elements from markup and from Markdown are %s", got)
	}
	b.click(false, ".call summary")
	b.see(".call .more", "Whose note is it?")
	b.shoot("conversation")

	// Streamed text shows at once, and Stop keeps it.
	d.model.Play(modelserver.Step{Text: "Half a thought", Hang: true})
	b.say("Go on")
	b.see("#live", "Half a thought")
	b.click(false, "#stop")
	b.see("#items", "Interrupted")
	b.await(false, query("#thread")+`.innerText.split("Half a thought").length`, "2")

	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	d.Must(err)
	b.shoot("dark")
	b.do(chromedp.EmulateViewport(400, 800))
	b.shoot("narrow")
	if got := b.eval(false, "document.documentElement.scrollWidth"); got != "400" {
		t.Errorf("on a screen of 400 the page is %s wide", got)
	}
}
