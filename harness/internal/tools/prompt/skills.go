package prompt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/document"
	"github.com/harness/harness/harness/internal/text"
)

const (
	maxSkills      = 200
	maxDescription = 1024 // as the Agent Skills format has it
)

const skillsIntro = `
# Skills

Each skill holds instructions for one kind of task. When a task fits one, read its file before you start. Paths in it start from its folder.

`

func userShelves(d dirs.Dirs) []string {
	return []string{filepath.Join(d.Config, "skills"), filepath.Join(d.Home, ".agents", "skills"), filepath.Join(d.Home, ".claude", "skills")}
}

// SkillFolders returns the folders of the user's skills, which a model may read
// without asking. Each is named by itself, since it may be a symlink.
func SkillFolders(d dirs.Dirs) []string {
	var folders []string
	for _, shelf := range userShelves(d) {
		entries, _ := os.ReadDir(shelf) // Build reports a shelf that cannot be read
		for _, e := range entries {
			if _, err := os.Stat(filepath.Join(shelf, e.Name(), "SKILL.md")); err == nil {
				folders = append(folders, filepath.Join(shelf, e.Name()))
			}
		}
	}
	return folders
}

// skills lists each skill by its description; the model loads one by reading it.
// Of one name, the project's wins.
func (b *builder) skills() {
	listed := map[string]bool{}
	if b.dirs.Root != b.dirs.Home {
		for _, tool := range []string{".harness", ".agents", ".claude"} {
			b.shelf(filepath.Join(b.dirs.Root, tool, "skills"), true, listed)
		}
	}
	for _, shelf := range userShelves(b.dirs) {
		b.shelf(shelf, false, listed)
	}
}

func (b *builder) shelf(shelf string, project bool, listed map[string]bool) {
	entries, err := os.ReadDir(shelf)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		b.warn("skill_unread", shelf, "its skills are left out: "+err.Error(), "make the folder readable")
	}
	if project && !b.trusted && len(entries) > 0 {
		b.waiting = append(b.waiting, b.dirs.Short(shelf))
		return
	}
	for _, e := range entries {
		path := filepath.Join(shelf, e.Name(), "SKILL.md")
		body, _ := b.read(path, project)
		if body == "" {
			continue
		}
		s, err := parseSkill(body)
		switch name := text.Cut(text.Line(cmp.Or(s.Name, e.Name())), 64); {
		case err != nil:
			b.warn("skill_unread", path, "the skill is left out: "+err.Error(), "start it with a name and a description in YAML, between two lines of ---")
		case listed[name] || s.Hidden:
		case len(listed) == maxSkills:
			b.warn("skill_unread", shelf, fmt.Sprintf("skills from %s on are left out, at the limit of %d", name, maxSkills), "remove some")
			return
		default:
			if len(listed) == 0 {
				b.out.WriteString(skillsIntro)
			}
			listed[name] = true
			fmt.Fprintf(&b.out, "- %s (%s): %s\n", name, path, text.Cut(text.Line(s.Description), maxDescription))
		}
	}
}

type skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Hidden      bool   `json:"disable-model-invocation"`
}

func parseSkill(body string) (skill, error) {
	rest, opened := strings.CutPrefix(strings.ReplaceAll(body, "\r\n", "\n"), "---\n")
	front, _, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return skill{}, errors.New("it has no front matter")
	}
	var s skill
	value, err := document.Parse([]byte(front), "yaml")
	if err == nil {
		err = json.Unmarshal(value, &s)
	}
	if err != nil { // many skills have an unquoted colon in their description, which YAML refuses
		for line := range strings.Lines(front) {
			switch key, value, _ := strings.Cut(strings.TrimRight(line, " \n"), ": "); key {
			case "name":
				s.Name = value
			case "description":
				s.Description = value
			case "disable-model-invocation":
				s.Hidden = value == "true"
			}
		}
	}
	if s.Description == "" {
		return s, cmp.Or(err, errors.New("it has no description"))
	}
	return s, nil
}
