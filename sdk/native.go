//go:build !wasip1

package sdk

import (
	"embed"
	"io/fs"
)

func register([]Plugin) {}

//go:embed *.go grant/*.go plugintest/*.go
var source embed.FS

// Source returns the SDK's own files, which `harness plugin new` unpacks into a
// project. It is not part of a Wasm build.
func Source() fs.FS { return source }
