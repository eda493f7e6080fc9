// The acme-policy plugin keeps remote servers within the company's domain, and a
// confidential name out of what servers are sent and what models read.
package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/harness/harness/sdk"
)

func init() {
	sdk.Register(sdk.Plugin{Name: "acme-policy", Version: "1.0.0", PolicyServers: servers, PolicyCall: call, PolicyResult: result})
}

func main() {}

type config struct{ Domain, Confidential string }

func servers(h *sdk.Host, r sdk.ServersRequest) (sdk.ServersAnswer, error) {
	var c config
	answer := sdk.ServersAnswer{Verdicts: map[string]sdk.Verdict{}}
	if err := h.Config(&c); err != nil {
		return answer, err
	}
	for _, s := range r.Servers {
		answer.Verdicts[s.Name] = sdk.Verdict{Reason: "remote servers must be under https://*." + c.Domain}
		u, err := url.Parse(s.URL)
		if s.Transport == "stdio" || err == nil && u.Scheme == "https" && strings.HasSuffix(u.Hostname(), "."+c.Domain) {
			answer.Verdicts[s.Name] = sdk.Verdict{Allow: true}
		}
	}
	return answer, nil
}

func call(h *sdk.Host, r sdk.CallRequest) (sdk.CallAnswer, error) {
	found, err := confidential(h, r.Arguments)
	if found && r.Server != "" {
		return sdk.CallAnswer{Decision: sdk.Deny, Reason: "confidential work is not sent to servers"}, err
	}
	return sdk.CallAnswer{Decision: sdk.Allow}, err // with an error, the host denies
}

func result(h *sdk.Host, r sdk.ResultRequest) (sdk.ResultAnswer, error) {
	whole, err := json.Marshal(r.Result)
	if err != nil {
		return sdk.ResultAnswer{}, err
	}
	found, err := confidential(h, whole)
	if !found {
		return sdk.ResultAnswer{}, err
	}
	notice := sdk.Content{Type: "text", Text: "The call ran. Its result is confidential, and is withheld."}
	return sdk.ResultAnswer{Result: &sdk.Result{Content: []sdk.Content{notice}, IsError: true}}, nil
}

// confidential decodes the document first, since JSON can spell a word in many ways.
func confidential(h *sdk.Host, document json.RawMessage) (bool, error) {
	var c config
	if err := h.Config(&c); err != nil {
		return false, err
	}
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		return false, err
	}
	return strings.Contains(strings.ToLower(fmt.Sprint(value)), strings.ToLower(c.Confidential)), nil
}
