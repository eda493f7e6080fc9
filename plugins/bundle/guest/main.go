// Command guest is the first-party module.
package main

import (
	"github.com/harness/harness/plugins/bundle/firstparty"
	"github.com/harness/harness/sdk"
)

func init() { sdk.Register(firstparty.Plugins()...) }

func main() {}
