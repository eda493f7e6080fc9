// Package harness is the agent host as a library. A wrapper calls [Main] to ship
// it under its own name, with its own managed settings and plugins.
package harness

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/harness/harness/harness/internal/cli"
	"github.com/harness/harness/harness/internal/cli/app"
	"github.com/harness/harness/harness/internal/demo"
	"github.com/harness/harness/harness/internal/tools"
	"github.com/harness/harness/harness/internal/wasm"
)

// Options make the program a wrapper's own. The zero value is plain harness.
type Options struct {
	// Name is the command's name in help and hints. Settings and sessions stay in
	// the folders named harness.
	Name string
	// Version is what the version command prints; by default, the main module's.
	Version string
	// Managed is a layer of managed settings, as JSON. Users cannot override it,
	// and it cannot loosen the administrator's file.
	Managed []byte
	// Plugins are Wasm modules whose plugins users cannot disable, remove,
	// reconfigure or shadow.
	Plugins [][]byte
}

// Main runs the command line of the process, and exits. Call it first thing in
// main: the host's helper processes are this same program, started again.
func Main(o Options) {
	wasm.Helper()
	tools.Helper()
	demo.Helper()

	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	a := &app.App{
		Name: cmp.Or(o.Name, "harness"), Version: cmp.Or(o.Version, moduleVersion()), Wrapper: o.Managed, Embedded: o.Plugins,
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
	}
	os.Exit(cli.Run(ctx, a, os.Environ(), os.Args[1:]))
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "devel"
}
