// Package bash runs one command line for the built-in tool of that name.
package bash

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/policy/shell"
	"github.com/harness/harness/harness/internal/proc"
)

const (
	// MaxCommand is the longest line, a little under what Linux takes as one argument.
	MaxCommand = 120_000
	halfOutput = 512 << 10 // is kept from each end of the output
	stopGrace  = 300 * time.Millisecond
	// drainTime is for output still in the pipe, which a process outside our reach may hold open.
	drainTime = 2 * time.Second
)

// A Command is one line to run.
type Command struct {
	Line    string
	Dir     string
	Env     []string
	Timeout time.Duration
	// Seen is how many bytes from the start of a result a model sees.
	Seen int
}

// Run returns the command's output, both streams in the order written. All that
// the command started is gone by then. An error means that it never started.
func Run(ctx context.Context, keeper *proc.Keeper, c Command) (api.Result, error) {
	program, err := find(c)
	if err != nil {
		return api.Result{}, err
	}
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return api.Result{}, err
	}
	defer pipe.Close() //nolint:errcheck // only read
	child, err := keeper.Start(proc.Command{Path: program, Args: []string{"-c", c.Line}, Env: c.Env, Dir: c.Dir, Stdout: childEnd, Stderr: childEnd})
	childEnd.Close() //nolint:errcheck // never written by us
	if err != nil {
		return api.Result{}, fmt.Errorf("start bash: %w", err)
	}
	var out output
	drained := make(chan error, 1)
	go func() {
		_, err := io.Copy(&out, pipe)
		drained <- err
	}()

	var failure string
	select {
	case <-child.Done():
		if exit := child.Exit(); exit != (proc.Exit{}) {
			failure = "The command failed: " + exit.String() + "."
		}
	case <-time.After(c.Timeout):
		failure = fmt.Sprintf("The command was stopped at its timeout of %v, and may have done part of its work.", c.Timeout)
	case <-ctx.Done():
		failure = "The command was interrupted while it ran, and may have done part of its work."
	}
	child.Stop(stopGrace)
	select {
	case err = <-drained:
	case <-time.After(drainTime):
		err = errors.New("a process still holds the output open")
	}
	body := out.String()
	if len(body) > c.Seen { // a build or a test says how it went at the end
		end := strings.ToValidUTF8(body[len(body)-min(c.Seen/2, halfOutput):], "")
		body = "[The output is long. Its end:]\n" + end + "\n[From its start:]\n" + body
	}
	if err != nil {
		body += fmt.Sprintf("\n[The output may be incomplete: %v.]", err)
	}
	switch {
	case failure != "": // first, so that it is seen in a preview and survives any cut
		return api.ErrorResult(strings.TrimRight(failure+"\n"+body, "\n")), nil
	case body == "":
		body = "[No output.]"
	}
	return api.TextResult(body), nil
}

func find(c Command) (string, error) {
	if runtime.GOOS != "windows" {
		return "bash", nil
	}
	if err := checkBatch(c.Line); err != nil {
		return "", err
	}
	// The bash.exe in PATH is usually WSL's, which sees other files.
	git, err := proc.LookPath("git", c.Env, c.Dir)
	if err != nil {
		return "", fmt.Errorf("bash needs Git for Windows, whose git.exe is in PATH: %w", err)
	}
	root := filepath.Dir(filepath.Dir(git)) // of cmd\git.exe or bin\git.exe
	if strings.HasPrefix(strings.ToLower(filepath.Base(root)), "mingw") {
		root = filepath.Dir(root)
	}
	return filepath.Join(root, "bin", "bash.exe"), nil
}

// checkBatch refuses a line break in an argument to a batch file: cmd.exe would
// drop all that follows it, and say nothing.
func checkBatch(source string) error {
	line, _ := shell.Parse(source) // Bash reports a syntax error better
	for _, c := range line.Commands {
		if ext := strings.ToLower(filepath.Ext(c.Program())); ext != ".cmd" && ext != ".bat" {
			continue
		}
		if slices.ContainsFunc(c.Words, func(w shell.Word) bool {
			return strings.ContainsAny(w.Text, "\r\n") || strings.Contains(w.Text, "$'") && strings.Contains(w.Text, `\n`)
		}) {
			return fmt.Errorf("%s is a batch file, which would cut an argument at its first line break; pass the text in a file", c.Program())
		}
	}
	return nil
}
