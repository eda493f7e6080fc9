// Package prompt writes the system prompt. It holds nothing that changes by
// itself, such as the time, so that providers can cache it.
package prompt

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
)

//go:embed base.txt
var base string

// maxFile is how much of one instruction file is used.
const maxFile = 64 << 10

type builder struct {
	dirs     dirs.Dirs
	trusted  bool
	out      strings.Builder
	waiting  []string // the project's files that need trust
	problems []api.Problem
}

// Build returns the system prompt. The project's own files count only if it is trusted.
func Build(d dirs.Dirs, trusted bool) (string, []api.Problem) {
	b := builder{dirs: d, trusted: trusted}
	fmt.Fprintf(&b.out, "%s\nWorking folder: %s\nProject: %s\nSystem: %s\n", base, d.Dir, d.Root, runtime.GOOS)
	b.instructions(false, filepath.Join(d.Config, "AGENTS.md"), filepath.Join(d.Config, "CLAUDE.md"),
		filepath.Join(d.Home, ".codex", "AGENTS.md"), filepath.Join(d.Home, ".claude", "CLAUDE.md"))
	for _, dir := range descent(d) {
		b.instructions(true, filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "CLAUDE.md"))
	}
	b.skills()
	if len(b.waiting) > 0 {
		b.problems = append(b.problems, api.Problem{Level: api.LevelWarning, Code: "instructions_untrusted", Subject: d.Root,
			Message: "the model is not given " + strings.Join(b.waiting, ", ") + ", as the project is not trusted",
			Hint:    "look it over with `harness trust`, or pass --trust"})
	}
	return b.out.String(), b.problems
}

// descent returns the folders from the project's root down to the working one.
func descent(d dirs.Dirs) []string {
	folders := []string{d.Dir}
	for at := d.Dir; at != d.Root && at != filepath.Dir(at); {
		at = filepath.Dir(at)
		folders = append(folders, at)
	}
	slices.Reverse(folders)
	return folders
}

// instructions adds the first of the files that exists.
func (b *builder) instructions(project bool, paths ...string) {
	for _, path := range paths {
		body, exists := b.read(path, project)
		if !exists {
			continue
		}
		if len(body) > maxFile {
			body = strings.ToValidUTF8(body[:maxFile], "") + "\n[The rest is left out. Read the file if you need it.]"
			b.warn("instructions_cut", path, "only its first 64 KiB go into the system prompt", "shorten it, or move parts into skills")
		}
		if body = strings.TrimSpace(body); body != "" {
			fmt.Fprintf(&b.out, "\n# Instructions from %s\n\n%s\n", path, body)
		}
		return
	}
}

// read returns a little over maxFile of a file. One that exists and cannot be used is empty.
func (b *builder) read(path string, project bool) (body string, exists bool) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return "", false
	case project && !b.trusted:
		b.waiting = append(b.waiting, b.dirs.Short(path))
		return "", true
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case err == nil && project:
		err = b.confine(path)
	}
	if err == nil {
		body, err = head(path)
	}
	if err != nil {
		b.warn("instructions_unread", path, "it is left out of the system prompt: "+err.Error(), "fix or remove it")
	}
	return strings.ToValidUTF8(strings.TrimPrefix(body, "\ufeff"), "?"), true
}

// confine keeps a project from having a file of the user's sent to a model.
func (b *builder) confine(path string) error {
	real, err := filepath.EvalSymlinks(path)
	if _, ok := dirs.Within(b.dirs.Root, real); err == nil && !ok {
		return errors.New("it is a link that leads out of the project")
	}
	return err
}

func head(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFile+8))
	return string(data), errors.Join(err, file.Close())
}

func (b *builder) warn(code, path, message, hint string) {
	b.problems = append(b.problems, api.Problem{Level: api.LevelWarning, Code: code, Subject: path, Message: message, Hint: hint})
}
