// Package interop has only tests. They run harness against other people's
// software: the official conformance suite, and the reference MCP servers.
package interop
