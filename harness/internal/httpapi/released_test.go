package httpapi_test

import (
	"path"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/fake/released"
)

type schema struct {
	Type       string
	Ref        string `json:"$ref"`
	Items      *schema
	Properties map[string]schema
}

func (s schema) String() string {
	if s.Items != nil {
		return "[]" + s.Items.String()
	}
	return s.Type + strings.TrimPrefix(path.Base(s.Ref), ".")
}

func TestReleasedRoutesAndJSON(t *testing.T) {
	d := newDaemon(t).start()
	document := decode[struct {
		Paths      map[string]map[string]struct{ Parameters []struct{ Name, In string } }
		Components struct{ Schemas map[string]schema }
	}](d, d.ok("GET /v1/openapi.json", ""))
	var surface []string
	for route, methods := range document.Paths {
		for method, operation := range methods {
			name := strings.ToUpper(method) + " " + route
			surface = append(surface, name)
			for _, p := range operation.Parameters {
				surface = append(surface, name+" "+p.In+":"+p.Name)
			}
		}
	}
	for name, s := range document.Components.Schemas {
		for field, kind := range s.Properties {
			surface = append(surface, strings.TrimSpace(name+"."+field+" "+kind.String()))
		}
	}
	released.Check(t, "../../testdata/released/http.txt", surface)
}
