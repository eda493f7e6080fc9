// Package released holds a public surface against the list of what releases have
// promised, which is in harness/testdata/released.
package released

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Check fails if a line of the file is missing from surface, which would break
// someone, or if surface has a line that the file lacks, so that nothing becomes
// public by accident. With HARNESS_RELEASE=1 it adds those; it never removes one.
func Check(t *testing.T, file string, surface []string) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(surface, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, surface))))
	if os.Getenv("HARNESS_RELEASE") == "1" {
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("new, and supported for good once released (HARNESS_RELEASE=1 accepts it): %s", line)
		}
	}
}
