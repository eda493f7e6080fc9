package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/harness/harness/plugins/bundle"
)

func TestBundleIsFresh(t *testing.T) {
	want, err := describe(bundle.Module())
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../bundle.json")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Fatal("the bundle was not built from these sources: run `go generate ./plugins/bundle` and commit its output")
	}
}
