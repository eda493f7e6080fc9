// Package bundle embeds the first-party plugins as one Wasm module. The module is
// committed, so that go install needs no other step.
package bundle

//go:generate go run ./generate

import (
	_ "embed"
	"encoding/json"
	"sync"

	"github.com/harness/harness/sdk"
)

var (
	//go:embed bundle.wasm
	module []byte
	//go:embed bundle.json
	index []byte
)

// Module returns the module, which must not be changed.
func Module() []byte { return module }

// An Index describes the module, so that a host need neither hash nor load it.
type Index struct {
	SHA256  string         `json:"sha256"`
	Sources string         `json:"sources"` // a hash of the files that it was built from
	Plugins []sdk.Manifest `json:"plugins"`
}

var contents = sync.OnceValue(func() (i Index) {
	if err := json.Unmarshal(index, &i); err != nil {
		panic("bundle.json is damaged; run go generate ./plugins/bundle: " + err.Error())
	}
	return i
})

// Contents returns the module's index, which must not be changed.
func Contents() Index { return contents() }
