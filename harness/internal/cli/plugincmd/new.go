package plugincmd

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/cli/app"
	"github.com/harness/harness/harness/internal/wasm"
	"github.com/harness/harness/internal/abi"
	"github.com/harness/harness/internal/abi/grant"
	"github.com/harness/harness/sdk"
)

// templates has a folder for each hook, and "common". In the files and their
// names, PLUGIN stands for the plugin's name.
//
//go:embed all:templates
var templates embed.FS

func newCommand(a *app.App) *cobra.Command {
	var hook string
	cmd := &cobra.Command{
		Use: "new NAME", Short: "Write a Go project for a plugin, with a test", Args: cobra.ExactArgs(1),
		Long:    "Writes the folder NAME. It holds a copy of the SDK, and so builds with nothing but Go.",
		Example: "  harness plugin new acme --hook resolve && cd acme\n  " + buildCommand("acme") + "\n  harness plugin install acme.wasm",
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			if hook == "policy" {
				hook = sdk.HookPolicyCall
			}
			if err := grant.CheckManifest(sdk.Manifest{Name: name, Hooks: []string{hook}}); err != nil {
				return app.Misuse(err.Error(), "see `harness plugin new --help`")
			}
			if wasm.FirstParty(name) {
				return app.Misuse(name+" is the name of a first-party plugin", "choose another, such as my-"+name)
			}
			if err := writeProject(name, hook); err != nil {
				return err
			}
			return a.Print(map[string]string{"name": name, "dir": filepath.Join(a.Dirs.Dir, name)}, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %[1]s/. Next:\n  cd %[1]s\n  go test\n  %[2]s\n  %[3]s plugin install %[1]s.wasm\n", name, buildCommand(name), a.Name)
				if hook == sdk.HookResolve {
					fmt.Fprintf(w, "  %s config show --trust\n", a.Name)
				}
			})
		},
	}
	cmd.Flags().StringVar(&hook, "hook", sdk.HookResolve, "its `HOOK`: resolve, retry, repair, policy.servers, policy.call or policy.result")
	return cmd
}

func buildCommand(name string) string {
	build := "go build -buildmode=c-shared -o " + name + ".wasm"
	if runtime.GOOS == "windows" {
		return `cmd /c "set GOOS=wasip1&& set GOARCH=wasm&& ` + build + `"`
	}
	return "GOOS=wasip1 GOARCH=wasm " + build
}

// writeProject fills a new folder, or an empty one.
func writeProject(name, hook string) error {
	if entries, err := os.ReadDir(name); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &api.Error{Kind: api.Conflict, Code: "exists", Message: name + " already exists", Hint: "choose another name, or move it away"}
	}
	fill := strings.NewReplacer("PLUGIN", name).Replace
	write := func(from fs.FS, root, to string) error {
		return fs.WalkDir(from, root, func(file string, entry fs.DirEntry, err error) error {
			// The SDK's own tests are of no use to a plugin. A template's name ends in .txt.
			if err != nil || entry.IsDir() || strings.HasSuffix(file, "_test.go") {
				return err
			}
			data, err := fs.ReadFile(from, file)
			if err != nil {
				return err
			}
			target := filepath.FromSlash(path.Join(to, fill(strings.TrimSuffix(strings.TrimPrefix(file, root+"/"), ".txt"))))
			if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
				return err
			}
			return os.WriteFile(target, []byte(fill(string(data))), 0o666)
		})
	}
	err := cmp.Or(write(templates, "templates/common", name), write(templates, "templates/"+hook, name))
	for folder, files := range abi.Sources() {
		err = cmp.Or(err, write(files, ".", path.Join(name, "harness-sdk", folder)))
	}
	if err != nil {
		return &api.Error{Code: "write_failed", Message: fmt.Sprintf("write the project: %v", err), Hint: "run it in a folder that you can write to"}
	}
	return nil
}
