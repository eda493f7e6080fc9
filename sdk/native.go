//go:build !wasip1

package sdk

import (
	"embed"

	"github.com/harness/harness/internal/abi"
)

func register([]Plugin) {}

//go:embed *.go plugintest/*.go
var source embed.FS

func init() {
	abi.SDK.Source = source
	abi.SDK.Handle = func(plugin any, op string, request []byte, call abi.Caller) []byte {
		return answerOp([]Plugin{plugin.(Plugin)}, op, request, call)
	}
}
