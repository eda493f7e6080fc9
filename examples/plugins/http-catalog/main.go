// The http-catalog plugin fetches a list of servers from the URL in its settings:
//
//	"plugins": {"http-catalog": {"config": {"url": "https://mcp.example.com/catalog.json"}}}
//
// The catalogue is {"servers": [{"name": "docs", "url": "https://..."}]}.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/harness/harness/sdk"
)

var plugin = sdk.Plugin{
	Name: "http-catalog", Version: "1.0.0",
	Grants:      sdk.Grants{HTTP: []string{"${setting:url}"}},
	NeedsConfig: true,
	Resolve:     resolve,
}

func init() { sdk.Register(plugin) }
func main() {}

// resolve needs no cache of its own. When it fails, the host keeps the servers of
// its last good answer, and marks them stale.
func resolve(h *sdk.Host, _ sdk.ResolveRequest) (answer sdk.ResolveAnswer, err error) {
	var config struct{ URL string }
	if err := h.Config(&config); err != nil {
		return answer, err
	}
	response, err := h.Get(config.URL, map[string]string{"Accept": "application/json"})
	if err != nil {
		return answer, err
	}
	if response.Status != 200 {
		return answer, fmt.Errorf("the catalogue answered with status %d", response.Status)
	}
	var catalog struct{ Servers []struct{ Name, URL string } }
	if err := json.Unmarshal([]byte(response.Body), &catalog); err != nil {
		return answer, fmt.Errorf("the catalogue is not JSON: %w", err)
	}
	if catalog.Servers == nil {
		return answer, errors.New(`the catalogue has no "servers"`)
	}
	// Only URLs are taken, with their dollar signs escaped, so that whoever controls
	// the catalogue can neither run a command here nor name a variable to expand.
	for _, s := range catalog.Servers {
		answer.Servers = append(answer.Servers, sdk.Server{Name: s.Name, Source: config.URL, URL: strings.ReplaceAll(s.URL, "$", "$$")})
	}
	return answer, nil
}
