package worker

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/harness/harness/internal/abi"
	"github.com/harness/harness/sdk"
)

// A guest is a loaded module, and the state of its one instance.
type guest struct {
	link     *link
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	memory   memory

	handling bool // false during _initialize
	pending  []byte
	reply    []byte
	replied  bool
	written  int
}

func (g *guest) instantiate(ctx context.Context) (api.Module, *sdk.Error) {
	g.handling, g.pending, g.reply, g.replied, g.written = false, nil, nil, false, 0
	g.memory.refused = false
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return &g.memory }))
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStdout(g).WithStderr(g)
	defer guardHeap(g.link)()
	instance, err := g.runtime.InstantiateModule(ctx, g.compiled, config)
	if err != nil {
		return nil, g.explain(err)
	}
	if instance.IsClosed() { // wazero takes status 0 for success
		return nil, g.explain(sys.NewExitError(0))
	}
	return instance, nil
}

func (g *guest) handle(ctx context.Context, instance api.Module, request frame) ([]byte, *sdk.Error) {
	g.handling, g.pending = true, append([]byte(request.name), request.data...)
	if _, err := instance.ExportedFunction(handleExport).Call(ctx, uint64(len(request.name)), uint64(len(request.data))); err != nil {
		return nil, g.explain(err)
	}
	if !g.replied {
		return nil, abi.Fail("no_reply", "it returned without a reply")
	}
	return g.reply, nil
}

// explain names the way in which a guest stopped.
func (g *guest) explain(err error) *sdk.Error {
	if g.memory.refused {
		return abi.Fail("out_of_memory", "it ran out of its %s of memory", mebibytes(maxMemory))
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		return abi.Fail("exit", "it exited with status %d", exit.ExitCode())
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // wazero's trace follows, in which a stripped module has no names
	return abi.Fail("trap", "%s", cause)
}

// Write passes on the guest's stdout and stderr at once, so that the host has
// them even if it must kill the worker.
func (g *guest) Write(p []byte) (int, error) {
	if g.written += len(p); g.written > maxOutput {
		g.link.fail(errFlood())
	}
	if len(p) > 0 {
		g.link.send(frame{kind: frameOutput, data: p})
	}
	return len(p), nil
}

func errFlood() *sdk.Error {
	return abi.Fail("log_flood", "it logged over %s in one call", mebibytes(maxOutput))
}

// view returns a part of the guest's memory, which is valid until the import returns.
func (g *guest) view(m api.Module, function string, at, size uint64) []byte {
	if !g.handling {
		g.link.fail(abi.Fail("bad_call", "it called %s outside %s", function, handleExport))
	}
	data, ok := m.Memory().Read(uint32(at), uint32(size))
	if !ok {
		g.link.fail(abi.Fail("bad_pointer", "it passed %s %d bytes at %#x, outside its memory", function, uint32(size), uint32(at)))
	}
	return data
}

func (g *guest) message(m api.Module, function string, at, size uint64) []byte {
	data := g.view(m, function, at, size)
	if len(data) > MaxMessage {
		g.link.fail(abi.Fail(sdk.CodeTooLarge, "it passed %s %d bytes, and the limit is %s", function, len(data), mebibytes(MaxMessage)))
	}
	return data
}

func (g *guest) importRead(_ context.Context, m api.Module, stack []uint64) {
	n := copy(g.view(m, "read", stack[0], stack[1]), g.pending)
	g.pending, stack[0] = g.pending[n:], uint64(n)
}

func (g *guest) importCall(_ context.Context, m api.Module, stack []uint64) {
	name := g.view(m, "call", stack[0], stack[1])
	g.link.send(frame{frameCall, string(name[:min(len(name), maxName)]), g.message(m, "call", stack[2], stack[3])})
	g.pending = (<-g.link.in).data
	stack[0] = uint64(len(g.pending))
}

func (g *guest) importReply(_ context.Context, m api.Module, stack []uint64) {
	if g.replied {
		g.link.fail(abi.Fail("double_reply", "it replied twice"))
	}
	g.reply, g.replied = bytes.Clone(g.message(m, "reply", stack[0], stack[1])), true
}

// memory is the linear memory of one instance after another. It is reserved
// once: growing a slice would take several times the limit, and fresh pages for
// every call would cost more than clearing the used ones.
type memory struct {
	space   []byte
	size    uint64
	refused bool
}

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.space)) {
		m.refused = true
		return nil
	}
	m.size = size
	return m.space[:size]
}

func (m *memory) Free() {
	clear(m.space[:m.size])
	m.size = 0
}
