package sdk

import (
	"runtime/debug"
	"unsafe"
)

// registered is written during init only.
var registered []Plugin

func register(plugins []Plugin) {
	// With Go's default limit, endless recursion would use up the call's time
	// before it could be named.
	debug.SetMaxStack(16 << 20)
	registered = append(registered, plugins...)
}

//go:wasmimport harness_v1 read
func hostRead(dst unsafe.Pointer, size uint32) uint32

//go:wasmimport harness_v1 call
func hostCall(function string, request unsafe.Pointer, size uint32) uint32

//go:wasmimport harness_v1 reply
func hostReply(data unsafe.Pointer, size uint32)

//go:wasmexport harness_v1_handle
func handle(opSize, requestSize uint32) {
	op := string(take(opSize))
	reply := answerOp(registered, op, take(requestSize), func(function string, request []byte) []byte {
		return take(hostCall(function, start(request), uint32(len(request))))
	})
	hostReply(start(reply), uint32(len(reply)))
}

func take(size uint32) []byte {
	data := make([]byte, size)
	return data[:hostRead(start(data), size)]
}

func start(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
