package sdk_test

import (
	"fmt"
	"strings"

	"github.com/harness/harness/sdk"
	"github.com/harness/harness/sdk/plugintest"
)

// A resolver for a file that maps names to URLs. In a module, init would pass
// it to sdk.Register; here a fake host runs it.
func Example() {
	const file = "~/.config/bookmarks.json"
	plugin := sdk.Plugin{
		Name: "bookmarks", Version: "1.0.0",
		Grants: sdk.Grants{Read: []string{file}},
		OnlyIf: []string{file},
		Resolve: func(h *sdk.Host, _ sdk.ResolveRequest) (answer sdk.ResolveAnswer, err error) {
			var urls map[string]string
			err = h.ReadDoc(sdk.Doc{Path: file}, &urls)
			for name, url := range urls {
				answer.Servers = append(answer.Servers, sdk.Server{Name: name, Source: file, URL: url})
			}
			return answer, err
		},
	}

	host := plugintest.Host{Files: map[string]string{file: `{"docs": "https://docs.example.com/mcp"}`}}
	answer, err := host.Resolve(plugin)
	fmt.Println(answer.Servers[0].Name, answer.Servers[0].URL, err)
	// Output: docs https://docs.example.com/mcp <nil>
}

// A policy that takes its list from plugins.read-only.config.
func ExampleHost_Config() {
	plugin := sdk.Plugin{
		Name: "read-only", Version: "1.0.0",
		PolicyCall: func(h *sdk.Host, r sdk.CallRequest) (sdk.CallAnswer, error) {
			var config struct{ Prefix string }
			if err := h.Config(&config); err != nil {
				return sdk.CallAnswer{}, err
			}
			if !strings.HasPrefix(r.Tool, config.Prefix) {
				return sdk.CallAnswer{Decision: sdk.Ask, Reason: r.Tool + " may write"}, nil
			}
			return sdk.CallAnswer{Decision: sdk.Allow}, nil
		},
	}

	host := plugintest.Host{Config: `{"prefix": "get_"}`}
	fmt.Println(host.PolicyCall(plugin, sdk.CallRequest{Tool: "get_issue"}))
	fmt.Println(host.PolicyCall(plugin, sdk.CallRequest{Tool: "close_issue"}))
	// Output:
	// {allow } <nil>
	// {ask close_issue may write} <nil>
}

// A missing file is usually no failure. A read outside the grants always is.
func ExampleNotFound() {
	plugin := sdk.Plugin{
		Name: "notes", Grants: sdk.Grants{Read: []string{"~/notes/*"}},
		Resolve: func(h *sdk.Host, _ sdk.ResolveRequest) (sdk.ResolveAnswer, error) {
			_, err := h.ReadFile("~/notes/servers.txt")
			fmt.Println(sdk.NotFound(err))
			_, err = h.ReadFile("~/notes/../diary.txt")
			return sdk.ResolveAnswer{}, err
		},
	}

	_, err := new(plugintest.Host).Resolve(plugin)
	fmt.Println(err)
	// Output:
	// true
	// denied: the plugin has no grant to read /home/user/diary.txt
}

// A panic reaches the host as an error with the code "panic".
func ExampleError() {
	plugin := sdk.Plugin{Name: "broken", Retry: func(*sdk.Host, sdk.RetryRequest) (sdk.RetryAnswer, error) {
		panic("not written yet")
	}}

	_, err := new(plugintest.Host).Retry(plugin, sdk.RetryRequest{})
	fmt.Println(err)
	// Output: panic: not written yet
}
