package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/harness/harness/harness/internal/dirs"
)

// ErrNotFound marks a command that names no file, so that trying again cannot help.
var ErrNotFound = errors.New("command not found")

// LookPath returns the file that a command names. A name with a separator is a
// path from dir; any other is sought in the PATH of env, not in our own.
// Relative folders in PATH are skipped, so that a project cannot supply `node`.
func LookPath(name string, env []string, dir string) (string, error) {
	var places []string
	switch {
	case filepath.IsAbs(name):
		places = []string{name}
	case filepath.Base(name) != name:
		places = []string{filepath.Join(dir, name)}
	default:
		for _, folder := range filepath.SplitList(dirs.Env(env).Get("PATH")) {
			if filepath.IsAbs(folder) {
				places = append(places, filepath.Join(folder, name))
			}
		}
	}
	endings := []string{""}
	if runtime.GOOS == "windows" {
		endings = windowsEndings(name, dirs.Env(env).Get("PATHEXT"))
	}
	failure := fmt.Errorf("%w: %s", ErrNotFound, name)
	for _, place := range places {
		for _, ending := range endings {
			info, err := os.Stat(place + ending)
			if err != nil || info.IsDir() {
				continue
			}
			if runtime.GOOS == "windows" || info.Mode()&0o111 != 0 {
				return place + ending, nil
			}
			failure = fmt.Errorf("%s is not executable: %w", place, fs.ErrPermission)
		}
	}
	return "", failure
}

// windowsEndings returns what to append to name. A file with no ending is never
// taken: beside npx.cmd lies a shell script named npx.
func windowsEndings(name, pathExt string) []string {
	endings := strings.FieldsFunc(strings.ToLower(cmp.Or(pathExt, ".com;.exe;.bat;.cmd")), func(r rune) bool { return r == ';' })
	if slices.Contains(endings, strings.ToLower(filepath.Ext(name))) {
		return []string{""}
	}
	return endings
}
