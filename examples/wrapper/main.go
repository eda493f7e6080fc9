// Acme is harness under a company's name, with its own managed settings and its
// own policy built in. docs/enterprise.md explains it.
//
//	go generate . && go build -o acme .
package main

import (
	"embed"
	"fmt"
	"os"

	"github.com/harness/harness/harness"
)

//go:generate env GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o embedded/policy.wasm ./policy

//go:embed embedded/managed.json
var managed []byte

// The whole folder is embedded so that this example compiles before its policy is
// built. A wrapper that names the file, into a []byte, cannot be built without it.
//
//go:embed embedded
var files embed.FS

func main() {
	policy, err := files.ReadFile("embedded/policy.wasm")
	if err != nil {
		fmt.Fprintln(os.Stderr, "acme was built without its policy: run `go generate`, and build it again")
		os.Exit(2)
	}
	harness.Main(harness.Options{Name: "acme", Version: "1.0.0", Managed: managed, Plugins: [][]byte{policy}})
}
