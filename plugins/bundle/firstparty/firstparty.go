// Package firstparty lists the plugins of the bundle.
package firstparty

import (
	"github.com/harness/harness/plugins/repair"
	"github.com/harness/harness/plugins/retry"
	"github.com/harness/harness/plugins/rules"
	"github.com/harness/harness/plugins/sources"
	"github.com/harness/harness/sdk"
)

// Plugins returns them all, the resolvers first and in their order of precedence.
func Plugins() []sdk.Plugin {
	return append(sources.All(), retry.Plugin(), repair.Plugin(), rules.Plugin())
}
