package interop

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	clientHelper()
	os.Exit(m.Run())
}

// cleanEnv is all that a process of these tests knows about the machine.
func cleanEnv(home string) []string {
	return []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"),
		"HARNESS_KEYRING=off", "NO_COLOR=1", "GORACE=atexit_sleep_ms=0",
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
