// Harness is a command-line agent host.
package main

import "github.com/harness/harness/harness"

// version is set by the linker in a release.
var version string

func main() { harness.Main(harness.Options{Version: version}) }
