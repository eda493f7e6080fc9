// Package runcmd is `harness run`: one turn, headless.
package runcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/cli/app"
	"github.com/harness/harness/harness/internal/host"
)

// grace is how long output may take after an interrupt.
const grace = 2 * time.Second

// Command returns the run command.
func Command(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run PROMPT|-",
		Short: "Run one turn, headless",
		Long: `Run one turn, headless. The answer goes to stdout, progress and problems to stderr.
A "-" among the words stands for stdin. Calls that would ask are refused, unless --yes is given.`,
		Example: `  harness run "which tests fail?" --yes
  git diff | harness run "review this:" -
  harness run --continue --output json "now fix them"`,
	}
	Bind(a, cmd)
	return cmd
}

// Bind gives cmd the flags and the action of the run command.
func Bind(a *app.App, cmd *cobra.Command) *app.TurnFlags {
	flags := a.AddTurnFlags(cmd, true)
	output := cmd.Flags().StringP("output", "o", "text", "print the answer as text, the outcome as json, or all events as jsonl")
	images := cmd.Flags().StringArray("image", nil, "add the image in `FILE` to the prompt (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains([]string{"text", "json", "jsonl"}, *output) {
			return app.Misuse(fmt.Sprintf("unknown --output %q", *output), "use text, json or jsonl")
		}
		if a.JSON && *output == "text" {
			*output = "json"
		}
		app.OutliveReader()
		v := newView(a, *output)
		prompt, err := readPrompt(cmd.Context(), a.In, args, *images)
		if err == nil {
			err = run(cmd.Context(), a, flags, prompt, v)
		}
		if err != nil && v.session == nil {
			return errors.Join(err, v.endEarly(cmd.Context(), err))
		}
		return err
	}
	return flags
}

func run(ctx context.Context, a *app.App, flags *app.TurnFlags, prompt host.Prompt, v *view) (err error) {
	h, options, err := flags.Open(ctx)
	if err != nil {
		return err
	}
	if prompt.Model, err = h.Model(""); err != nil {
		a.Problems(h.Config().Problems)
		return err
	}
	if h.View().Settings.Model == "" {
		a.Say(fmt.Sprintf("model: %s (choose another with --model)", prompt.Model.Name()))
	}
	session, err := h.Session(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	h.Listen()

	working, stop := context.WithCancel(ctx)
	defer stop()
	v.session, v.stop = session, stop
	events := h.Events.Subscribe(v.show)
	outcome, err := session.Turn(working, prompt)
	if outcome.Session == "" {
		events.Close()
		return err
	}
	written := await(ctx, func() {
		events.Close()
		v.end(outcome)
	})
	switch {
	case !written:
		return app.ErrInterrupted
	case v.err != nil:
		return &api.Error{
			Code: "output_failed", Message: "the output could not be written: " + v.err.Error(),
			Hint: fmt.Sprintf("what was said is kept: see `harness session show %s`", session.ID),
		}
	case err != nil:
		return app.Status(api.AsError(err))
	case outcome.Stop == api.StopInterrupted:
		a.Say(fmt.Sprintf("interrupted; go on with `harness run --session %s PROMPT`", session.ID))
		return app.ErrInterrupted
	case outcome.Stop != api.StopEnd:
		return app.ErrFailed
	}
	return nil
}

// await reports whether write has returned. Once ctx ends it waits only a little
// longer, since a reader that has stopped must not keep the session locked.
func await(ctx context.Context, write func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		write()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(grace):
		return false
	}
}
