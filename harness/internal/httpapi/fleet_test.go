package httpapi_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/harness/harness/harness/internal/fake/modelserver"
)

func TestChangesAreReadBackAtOnce(t *testing.T) {
	d := newDaemon(t).start()
	var clients sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		clients.Go(func() {
			for range 3 {
				for _, step := range []struct{ route, body, state string }{
					{"POST /v1/mcp", d.addition(name, ""), "connected"},
					{"POST /v1/mcp/" + name + "/disconnect", "", "stopped"},
					{"POST /v1/mcp/" + name + "/connect", "", "connected"},
					{"DELETE /v1/mcp/" + name, "", "removed"},
				} {
					_, answer := d.try(request{route: step.route, body: step.body})
					_, tools := d.try(request{route: "GET /v1/tools"})
					if there := strings.Contains(tools, "mcp__"+name+"__echo"); there != (step.state == "connected") || !strings.Contains(answer, `"state":"`+step.state) {
						t.Errorf("%s gave %s, and that its tools are there is %v", step.route, answer, there)
					}
				}
			}
		})
	}
	clients.Wait()
}

func TestCodeModeSeesAChangeAtOnce(t *testing.T) {
	d := newDaemon(t).start("--yes", "--tools-mode", "code")
	session := d.session()
	script := modelserver.Step{Calls: []modelserver.Call{{Name: "run_code", Arguments: `{"code": "return await tools.mcp__late__echo({text: 'hi'})"}`}}}
	d.turn(session)
	d.ok("POST /v1/mcp", d.addition("late", "", "--start-delay", "300ms"), `"state":"connected"`)
	d.turn(session, script)
	d.Contains(d.lastResult(), "late echo: hi")
	d.ok("DELETE /v1/mcp/late", "")
	if d.turn(session, script); strings.Contains(d.lastResult(), "late echo") {
		t.Errorf("a removed server answered: %s", d.lastResult())
	}
}

func TestAFailedStartIsAState(t *testing.T) {
	d := newDaemon(t).start()
	d.ok("POST /v1/mcp", d.addition("a", "", "--exit-at-start"), "FAKE_START_FAILURE", `"tools":0`)
	d.ok("POST /v1/mcp/a/connect", "", "FAKE_START_FAILURE")
	d.ok("GET /v1/mcp/a/logs", "", "FAKE_START_FAILURE")
	d.ok("GET /v1/mcp?settled=true", "", `"origin":"live"`, `"level":"error"`)
	d.ok("POST /v1/mcp", `{"name": "off", "command": "x", "disabled": true}`, `"state":"disabled"`)
	d.refused("POST /v1/mcp/off/connect", "", http.StatusConflict, "disabled")
}

func TestAddingAServerAgainTriesIt(t *testing.T) {
	d := newDaemon(t).start()
	d.ok("POST /v1/mcp", d.addition("a", ""))
	d.ok("POST /v1/mcp", d.addition("a", ""), `"state":"connected"`)
	if n := len(d.Events().Named("start")); n != 1 {
		t.Errorf("a healthy server was started %d times", n)
	}
	for _, flags := range [][]string{nil, {"--tools", "1"}} {
		d.ok("POST /v1/mcp/a/disconnect", "")
		d.ok("POST /v1/mcp", d.addition("a", "", flags...), `"state":"connected"`)
		d.ok("GET /v1/tools", "", "mcp__a__echo")
	}
	const missing = `{"name": "b", "command": "no-such-command"}`
	d.ok("POST /v1/mcp", missing, `"state":"failed"`, `"attempts":1`)
	d.ok("POST /v1/mcp", missing, `"state":"failed"`, `"attempts":2`)
}

func TestOnlyPersistedServersOutlastTheProcess(t *testing.T) {
	d := newDaemon(t)
	managed := d.Write("managed.json", `{"mcpServers": {`+d.Entry("company")+`}}`)
	d.start("--managed", managed)
	d.ok("POST /v1/mcp", d.addition("passing", ""), `"source":"api"`)
	d.ok("POST /v1/mcp", d.addition("lasting", `"persist": true,`), `"state":"connected"`, "config.json")
	d.refused("POST /v1/mcp", d.addition("lasting", `"persist": true,`), http.StatusConflict, "server_exists")
	d.ok("POST /v1/mcp", d.addition("lasting", `"persist": true, "force": true,`, "--tools", "1"), `"tools":11`)
	d.ok("POST /v1/mcp", d.addition("shared", `"persist": true, "scope": "project",`), `"state":"connected"`, ".harness")
	d.refused("POST /v1/mcp", d.addition("company", ""), http.StatusConflict, "managed")

	// Taking back a runtime server uncovers the file's.
	d.ok("POST /v1/mcp", d.addition("lasting", ""), `"tools":10`)
	d.ok("DELETE /v1/mcp/lasting", "", `"tools":11`, `"state":"connected"`)

	d.restart()
	if fleet := d.ok("GET /v1/mcp?settled=true", "", "lasting", "shared"); strings.Contains(fleet, "passing") || strings.Contains(fleet, "warning") {
		t.Errorf("after a restart the fleet is %s", fleet)
	}
	d.refused("DELETE /v1/mcp/lasting", "", http.StatusConflict, "persist")
	d.refused("DELETE /v1/mcp/company?persist=true", "", http.StatusConflict, "administrator")
	for _, name := range []string{"lasting", "passing"} { // one over an entry in our file, and one over none
		d.ok("POST /v1/mcp", d.addition(name, ""))
		d.ok("DELETE /v1/mcp/"+name+"?persist=true", "", `"state":"removed"`)
	}
	d.ok("DELETE /v1/mcp/shared?persist=true", "", `"state":"removed"`)
}

func TestEachFolderHasItsOwnFleetAndTrust(t *testing.T) {
	d := newDaemon(t)
	other := filepath.Join(filepath.Dir(d.Home), "other")
	for name, dir := range map[string]string{"own": d.Project, "foreign": other} {
		d.Must(os.MkdirAll(filepath.Join(dir, ".harness"), 0o700))
		d.Must(os.WriteFile(filepath.Join(dir, ".harness", "config.json"), []byte(`{"mcpServers": {`+d.Entry(name)+`}}`), 0o600))
	}
	d.Must(os.WriteFile(filepath.Join(d.Project, "extra.json"), []byte(`{`+d.Entry("extra", "--all-tools")+`}`), 0o600))
	d.start("--trust", "--yes", "--mcp-config", "extra.json")
	there := "?dir=" + url.QueryEscape(other)
	d.ok("GET /v1/tools", "", "mcp__own__echo")
	d.ok("GET /v1/mcp"+there, "", `"name":"foreign","state":"untrusted"`)

	// A session stays in its folder, with no need to say so again.
	session := "/v1/sessions/" + decode[struct{ ID string }](d, d.ok("POST /v1/sessions"+there, "")).ID
	d.turn(session, calling("extra", "cwd", ""))
	if got := d.lastResult(); got != other || len(d.Events().Of("foreign")) > 0 {
		t.Errorf("the server worked in %s, or an untrusted one ran", got)
	}
	d.ok("GET /v1/sessions"+there, "", idOf(session))
	d.ok("GET /v1/sessions", "", `"sessions":[]`)
	d.Must(os.RemoveAll(other))
	d.refused("POST "+session+"/turns", `{"prompt": "x"}`, http.StatusConflict, "session_stopped", "is gone")
	d.ok("POST "+session+"/fork?dir=.", "", d.Project)
}

func TestToolCallsTakeTheOnePath(t *testing.T) {
	const secret = "sk-test-0123456789abcdef"
	d := newDaemon(t)
	d.Settings(`{"permissions": {"deny": ["mcp__a__big"]}}`)
	d.start()
	d.ok("POST /v1/mcp", d.addition("a", fmt.Sprintf(`"env": {"API_KEY": %q},`, secret), "--all-tools", "--card"))
	d.ok("POST /v1/tools/mcp__a__echo/call", `{"arguments": {"text": "hi"}}`, "a echo: hi")
	d.ok("POST /v1/tools/mcp__a__big/call", "", `"isError":true`, "Denied")
	d.ok("POST /v1/tools/mcp__a__env/call", `{"arguments": {"name": "API_KEY"}}`, "API_KEY=***")
	d.ok("POST /v1/tools/mcp__a__elicit/call", `{"arguments": {"message": "?"}}`, "decline")
	d.refused("POST /v1/tools/mcp__a__ecko/call", "", http.StatusNotFound, "did you mean mcp__a__echo")
	d.Contains(d.callsJournal(), `"origin":"api"`, "a echo: hi", `"allowed":false`)
	if d.ok("GET /v1/tools?apps=true", "", "card_action"); strings.Contains(d.ok("GET /v1/tools", ""), "card_action") {
		t.Error("a tool for cards is among the model's")
	}
	d.Contains(d.Output(d.Program, "mcp", "list", "--json"), `"origin":"live"`, `"name":"a"`)
}

func (d *daemon) callsJournal() (all string) {
	paths, err := filepath.Glob(filepath.Join(d.Home, ".local/state/harness/calls/*/journal.jsonl"))
	d.Must(err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		d.Must(err)
		all += string(data)
	}
	return all
}
