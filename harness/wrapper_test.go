package harness_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The example is copied out of our module, built with no network, and run.
func TestWrapperExample(t *testing.T) {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	cache, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	testscript.Run(t, testscript.Params{Dir: "testdata/wrapper", Cmds: commands(), Setup: func(env *testscript.Env) error {
		env.Cd = filepath.Join(env.WorkDir, "acme")
		env.Vars = append(env.Vars, "HOME="+filepath.Join(env.WorkDir, "home"), "HARNESS_KEYRING=off", "CHECKOUT="+checkout,
			"GOCACHE="+cache, "GOMODCACHE="+modules, "GOPROXY=off", "GOFLAGS=-mod=mod -buildvcs=false")
		return os.CopyFS(env.Cd, os.DirFS(filepath.Join(checkout, "examples", "wrapper")))
	}})
}
