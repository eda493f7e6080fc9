package files

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestIgnoringAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	git("init")
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "b/", "b/a/b/"} {
		for _, name := range []string{"x.go", "y.txt", "ab", "{c}", "#d"} {
			put(t, root, dir+name, "")
		}
	}
	dice := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[dice.IntN(len(from))] }
	rules := func() (lines string) {
		for range 1 + dice.IntN(3) {
			lines += pick("", "", "!") + pick("", "", "/", "**/", "a/", "a/**/", "*/") +
				pick("a", "b", "*", "**", "*.go", "a*", "?.txt", "[ab]", "[!a]", "{c}", `\#d`) + pick("", "", "/", "/**", "/*", " ") + "\n"
		}
		return lines
	}
	for range 40 {
		top, inner := rules(), rules()
		put(t, root, ".gitignore", top)
		put(t, root, "a/.gitignore", inner)
		found, err := Glob(t.Context(), Tree{Path: root, Root: root, Dir: root, Hidden: func(string) bool { return false }}, "**")
		must(t, err)
		got, want := strings.Fields(found), strings.Fields(git("ls-files", "--others", "--exclude-standard"))
		if slices.Sort(got); !slices.Equal(got, want) && (len(want) > 0 || !strings.HasPrefix(found, "No file")) {
			t.Errorf("with %q, and %q in a:\n got %v\nwant %v", top, inner, got, want)
		}
	}
}
