package app

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/harness/harness/harness/internal/host"
)

// TurnFlags are the flags of the commands that run turns.
type TurnFlags struct {
	app     *App
	resume  bool
	given   func(flag string) bool
	options host.SessionOptions
}

// AddTurnFlags gives cmd the flags that shape a turn. With pick, it also gets
// those that choose the session.
func (a *App) AddTurnFlags(cmd *cobra.Command, pick bool) *TurnFlags {
	t, f := &TurnFlags{app: a, given: cmd.Flags().Changed}, cmd.Flags()
	f.StringVarP(&a.Flags.Model, "model", "m", "", "the model, as `PROVIDER/MODEL`")
	f.StringVar(&a.Flags.Effort, "effort", "", "how hard it reasons: none, low, medium or high")
	f.StringVar(&a.Flags.ToolsMode, "tools-mode", "", "how tools are offered: auto, direct, search or code")
	f.IntVar(&a.Flags.MaxSteps, "max-steps", 0, "end a turn after `N` model requests")
	f.Float64Var(&a.Flags.MaxCost, "max-cost", 0, "end a turn once it has cost this many `DOLLARS`")
	f.BoolVarP(&t.options.Yes, "yes", "y", false, "approve the calls that would ask")
	f.DurationVar(&t.options.Wait, "wait", host.DefaultWait, "how long to wait for a server that has no history")
	f.BoolVar(&t.options.Strict, "strict", false, "send no request unless every server and source is there")
	if pick {
		f.BoolVarP(&t.resume, "continue", "c", false, "go on with this project's last session")
		f.StringVar(&t.options.ID, "session", "", "go on with session `ID`")
	}
	return t
}

// Open returns the host, and the session options that the flags ask for.
func (t *TurnFlags) Open(ctx context.Context) (*host.Host, host.SessionOptions, error) {
	o, err := t.Options()
	if err != nil {
		return nil, o, err
	}
	h, err := t.app.Host(ctx)
	return h, o, err
}

// Options returns the session options that the flags ask for.
func (t *TurnFlags) Options() (o host.SessionOptions, err error) {
	switch o = t.options; {
	case o.Wait < 0:
		err = Misuse("--wait cannot be negative", "write it as in --wait 10s")
	case o.ID == "" && t.given("session"): // as when a script's variable is unset
		err = Misuse("--session has an empty id", "give one from `harness session list`, or leave the flag out")
	case t.resume && o.ID != "":
		err = Misuse("--continue and --session both choose the session", "give one of them")
	case t.resume:
		o.ID, err = t.app.Sessions().Latest()
	}
	return o, err
}
