// Package sourcetest tests the first-party resolvers natively, with the host's
// parsers. The tests cannot lie beside the resolvers, which may import only the SDK.
package sourcetest
