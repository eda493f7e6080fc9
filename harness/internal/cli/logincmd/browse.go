package logincmd

import (
	"runtime"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/proc"
)

// Browse shows a page in the user's browser.
func Browse(env dirs.Env, page string) error { return proc.Detach(opener(env, runtime.GOOS, page)) }
