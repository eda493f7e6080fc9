package prompt

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
)

// home writes files under a new home folder; a body of "-> PATH" makes a link.
func home(t *testing.T, files map[string]string) dirs.Dirs {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	files["project/.git/HEAD"], files["project/a/b/.keep"] = "", ""
	for name, body := range files {
		path := filepath.Join(home, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if to, link := strings.CutPrefix(body, "-> "); err == nil && link {
			err = os.Symlink(filepath.Join(home, to), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(body), 0o644)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	d, err := dirs.Find(dirs.Env{"HOME=" + home}, filepath.Join(home, "project/a/b"))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func check(t *testing.T, d dirs.Dirs, trusted bool, marks string, codes ...string) {
	t.Helper()
	prompt, problems := Build(d, trusted)
	if got := strings.Join(regexp.MustCompile(`@\w+`).FindAllString(prompt, -1), " "); got != marks {
		t.Errorf("the prompt has %q, want %q", got, marks)
	}
	if !slices.EqualFunc(problems, codes, func(p api.Problem, code string) bool { return p.Code == code }) {
		t.Errorf("got problems %+v, want %v", problems, codes)
	}
	if again, _ := Build(d, trusted); again != prompt {
		t.Error("the prompt is not stable")
	}
}

func TestInstructionsFromTheUserThenTheRootDown(t *testing.T) {
	d := home(t, map[string]string{
		".config/harness/AGENTS.md": "@user", ".claude/CLAUDE.md": "@unused", "AGENTS.md": "@above",
		"project/AGENTS.md": "@root", "project/CLAUDE.md": "@unused", "project/a/CLAUDE.md": "@middle",
		"project/a/b/AGENTS.md": "-> project/shared.md", "project/shared.md": "@here", "project/c/AGENTS.md": "@aside",
	})
	check(t, d, true, "@user @root @middle @here")
	check(t, d, false, "@user", "instructions_untrusted")
}

func TestInstructionsAreBounded(t *testing.T) {
	d := home(t, map[string]string{
		"key": "@secret", "project/AGENTS.md": "-> key", "project/a/AGENTS.md": "@start " + strings.Repeat("x", maxFile) + " @end",
	})
	check(t, d, true, "@start", "instructions_unread", "instructions_cut")
}

func TestSkillsAreListedAndNotLoaded(t *testing.T) {
	d := home(t, map[string]string{
		"project/.agents/skills/pdf/SKILL.md": "---\r\nname: pdf\r\ndescription: >\r\n  Fill forms\r\n  @project\r\n---\r\n@body",
		".config/harness/skills/pdf/SKILL.md": "---\ndescription: x @shadowed\n---\n",
		".claude/skills/colon/SKILL.md":       "---\ndescription: Use when: @colon\n---\n",
		".claude/skills/linked":               "-> dotfiles/linked",
		"dotfiles/linked/SKILL.md":            "---\ndescription: x @linked\n---\n",
		".claude/skills/manual/SKILL.md":      "---\ndescription: x @manual\ndisable-model-invocation: true\n---\n",
		".claude/skills/plain/SKILL.md":       "no front matter",
		".claude/skills/README.md":            "not a skill",
	})
	check(t, d, true, "@project @colon @linked", "skill_unread")
	check(t, d, false, "@shadowed @colon @linked", "skill_unread", "instructions_untrusted")
	if folders := SkillFolders(d); !slices.Contains(folders, filepath.Join(d.Home, ".claude/skills/linked")) || len(folders) != 5 {
		t.Errorf("the readable folders are %q", folders)
	}
}
