package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/harness/harness/harness/internal/cli/app"
	"github.com/harness/harness/harness/internal/fake/released"
)

func commands(name string) []*cobra.Command {
	a := &app.App{Name: name}
	root := newRoot(a)
	a.AddFlags(root)
	root.InitDefaultCompletionCmd()
	finish(a, root)
	all := []*cobra.Command{root}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Commands()...)
	}
	return all
}

func TestReleasedCommandsAndFlags(t *testing.T) {
	var surface []string
	for _, cmd := range commands("harness") {
		surface = append(surface, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			surface = append(surface, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				surface = append(surface, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	released.Check(t, "../../testdata/released/commands.txt", surface)
}

func TestEveryCommandHasAnExampleUnderAWrappersName(t *testing.T) {
	for _, cmd := range commands("acme") {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || cmd.Short == "" {
			t.Errorf("%s has the summary %q and the example %q", cmd.CommandPath(), cmd.Short, cmd.Example)
		}
	}
}
