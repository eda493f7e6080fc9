package httpapi_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
)

type document struct {
	Paths      map[string]map[string]struct{ OperationID string }
	Components struct{ Schemas map[string]*huma.Schema }
}

func TestEveryRouteIsGuardedAndDocumented(t *testing.T) {
	d := newDaemon(t).start()
	manual, err := os.ReadFile("../../../docs/server.md")
	d.Must(err)
	openAPI := decode[document](d, d.ok("GET /v1/openapi.json", "", `"openapi":"3.1.0"`, "turn_ended"))
	if len(openAPI.Paths) < 20 || openAPI.Components.Schemas["Fleet"].Properties["servers"].Nullable {
		t.Errorf("OpenAPI has %d paths, or lists that may be null", len(openAPI.Paths))
	}
	for path, methods := range openAPI.Paths {
		for method := range methods {
			route := strings.ToUpper(method) + " " + path
			if !strings.Contains(string(manual), "`"+route+"`") {
				t.Errorf("docs/server.md lacks %s", route)
			}
			route = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "0")
			d.expect(request{route: route, token: "wrong"}, http.StatusUnauthorized)
			d.expect(request{route: route, header: map[string]string{"Authorization": "", "Cookie": "token=" + d.Token}}, http.StatusUnauthorized)
			d.expect(request{route: route, header: map[string]string{"Host": "rebound.example"}}, http.StatusForbidden, "bad_host")
			d.expect(request{route: route, header: map[string]string{"Origin": "http://127.0.0.1:1"}}, http.StatusForbidden, "bad_origin")
		}
	}
	d.expect(request{route: "GET /v1/openapi.json", token: "wrong"}, http.StatusUnauthorized)
	d.expect(request{route: "GET /v1/mcp", header: map[string]string{"Origin": "null"}}, http.StatusForbidden)
	d.expect(request{route: "GET /", header: map[string]string{"Host": "rebound.example"}}, http.StatusForbidden)
	d.expect(request{route: "GET /v1/mcp", header: map[string]string{"Host": "localhost:1", "Origin": "http://localhost:1"}}, http.StatusOK)
	if page := d.expect(request{route: "GET /", token: "none"}, http.StatusOK, "<title>"); strings.Contains(page, d.Token) {
		t.Error("the page holds the token")
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	d := newDaemon(t).start()
	turns := "POST " + d.session() + "/turns"
	for _, c := range []struct {
		route, body string
		status      int
		part        string
	}{
		{"GET /v1/nothing", "", 404, "no_route"},
		{"GET /v1/mcp?dir=nowhere", "", 400, "no_folder"},
		{"GET /v1/sessions/a", "", 404, "whole id"},
		{"DELETE /v1/sessions/..%2F..", "", 404, "session_not_found"},
		{"POST /v1/sessions/nope/turns", `{"prompt": "x"}`, 404, "session_not_found"},
		{"POST /v1/sessions/nope/interrupt", "", 404, "session_not_found"},
		{turns, "", 400, "bad_request"},
		{turns, `{"prompt": `, 400, "bad_request"},
		{turns, `{"prompt": " "}`, 400, "empty_prompt"},
		{turns, `{"prompt": "x", "colour": "y"}`, 422, "body.colour"},
		{turns + "?wait=maybe", `{"prompt": "x"}`, 422, "query.wait"},
		{turns, `{"prompt": "x", "model": "nobody/x"}`, 400, "nobody"},
		{turns, `{"prompt": "x", "images": ["aGk="]}`, 400, "bad_image"},
		{turns, `{"prompt": "` + strings.Repeat("x", 16<<20) + `"}`, 413, "too_large"},
		{"POST /v1/mcp", `{"command": "x"}`, 422, "name"},
		{"POST /v1/mcp", `{"name": "x"}`, 400, "server_invalid"},
		{"POST /v1/mcp/x/connect", "", 404, "unknown_server"},
		{"DELETE /v1/mcp/x", "", 404, "unknown_server"},
		{"POST /v1/tools/bash/call", `{"arguments": {"command": "true"}}`, 404, "unknown_tool"},
		{"POST /v1/questions/x", `{"consent": "once"}`, 404, "question_not_found"},
	} {
		d.refused(c.route, c.body, c.status, c.part, fmt.Sprintf(`{"status":%d,"code":"`, c.status), `"hint":"`)
	}
	if n := len(d.model.Requests()); n != 0 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestAClientThatSendsTooMuchGetsTheRefusal(t *testing.T) {
	d := newDaemon(t).start()
	for path, length := range map[string]int64{"/v1/sessions": 40 << 20, d.session() + "/turns": -1} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL+path, bytes.NewReader(make([]byte, 40<<20)))
		d.Must(err)
		req.ContentLength = length
		req.Header.Set("Authorization", "Bearer "+d.Token)
		conn, err := net.Dial("tcp", req.Host)
		d.Must(err)
		d.Must(req.Write(conn)) // all of it, before it reads
		status, err := bufio.NewReader(conn).ReadString('\n')
		d.Must(errors.Join(err, conn.Close()))
		d.Contains(status, "413")
	}
}

func TestTokenAndPortSurviveARestart(t *testing.T) {
	d := newDaemon(t).start()
	url, token := d.URL, d.Token
	if d.restart(); d.URL != url || d.Token != token {
		t.Errorf("%s became %s, or the token changed", url, d.URL)
	}
	info, err := os.Stat(filepath.Join(d.Home, ".local/state/harness/serve.json"))
	if d.Must(err); info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file has mode %v", info.Mode())
	}
	// A second server finds the port taken.
	if d.start("--new-token", "--allow-host", "devbox"); d.URL == url || d.Token == token {
		t.Errorf("the second server has %s, or the old token", d.URL)
	}
	d.expect(request{route: "GET /v1/mcp", token: token}, http.StatusUnauthorized)
	d.expect(request{route: "GET /v1/mcp", header: map[string]string{"Host": "devbox:80"}}, http.StatusOK)
}

func TestShutdownEndsTurnsAndTellsTheirClients(t *testing.T) {
	d := newDaemon(t)
	d.servers(d.Entry("a")).start("--yes")
	session, events := d.session(), d.follow("", nil)
	d.model.Play(calling("a", "sleep", `{"ms": 600000}`))
	answer := make(chan string)
	go func() {
		_, body := d.try(request{route: "POST " + session + "/turns", body: `{"prompt": "go"}`})
		answer <- body
	}()
	d.Await("the call", func() bool { return len(d.Events().Calls("sleep")) > 0 })
	d.Must(d.cmd.Process.Signal(os.Interrupt))
	d.Contains(<-answer, `"stop":"interrupted"`)
	d.Contains(string(events.next("turn_ended").Data), `"stop":"interrupted"`)
	d.Must(d.cmd.Wait())
	d.start("--yes")
	d.ok("GET "+session, "", `"stop":"interrupted"`)
	d.turn(session)
}
