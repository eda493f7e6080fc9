package logs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/secret"
)

func TestLogIsCappedMaskedAndSafe(t *testing.T) {
	var stderr strings.Builder
	var secrets secret.Set
	secrets.Add("hunter2")
	path := filepath.Join(t.TempDir(), "log")
	log, err := Open(path, "debug", &stderr, &secrets)
	if err != nil {
		t.Fatal(err)
	}
	log.out.limit = 1000
	for range 100 {
		Slog(log).Info("key hunter2 \x1b[2J", "n", 1)
	}
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	older, err := os.ReadFile(path + ".1")
	if err != nil || len(older) > 1200 || !strings.Contains(string(older), "key *** ␛[2J") || strings.Count(stderr.String(), "key ***") != 100 {
		t.Errorf("got %q, %v", older, err)
	}
}

func TestFailuresAreReported(t *testing.T) {
	if _, err := Open("", "loud", nil, nil); err == nil {
		t.Error("an unknown level is accepted")
	}
	log, err := Open(t.TempDir(), "", nil, &secret.Set{})
	if err != nil {
		t.Fatal(err)
	}
	if log.Info("lost"); log.Close() == nil {
		t.Error("a lost line goes unreported")
	}
}
