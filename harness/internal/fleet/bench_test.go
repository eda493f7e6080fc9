package fleet

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fake/mcpserver"
)

func quiet(name string) api.Server {
	path, args := mcpserver.Command("--name", name, "--tools-only")
	return api.Server{Name: name, Status: api.Active, Launch: api.Launch{Transport: api.Stdio, Command: path, Args: args}}
}

func liveBytes() float64 {
	runtime.GC()
	runtime.GC() // the first only empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}

// BenchmarkFleet starts servers, calls and reloads them all, and stops them.
// Its figures are for each server, so they stay level if growth is linear.
func BenchmarkFleet(b *testing.B) {
	for _, n := range []int{20, 50, 100, 200} {
		b.Run(fmt.Sprint(n, " servers"), func(b *testing.B) {
			entries := make([]api.Server, n)
			for i := range entries {
				entries[i] = quiet(fmt.Sprintf("s%03d", i))
			}
			totals := map[string]float64{}
			timed := func(unit string, do func()) {
				began := time.Now()
				do()
				totals[unit] += float64(time.Since(began).Microseconds())
			}
			for b.Loop() {
				w, before := newWorld(b), liveBytes()
				timed("start-µs/server", func() { w.run(entries...) })
				equal(b, "tools", len(w.Snapshot().Tools), 10*n)
				timed("call-µs/server", func() {
					for _, entry := range entries {
						w.works(entry.Name)
					}
				})
				timed("reload-µs/server", func() { w.run(entries...) })
				totals["KB/server"] += (liveBytes() - before) / 1024
				timed("stop-µs/server", func() { w.must(w.Close()) })
				w.restart()
				timed("recall-µs/server", func() {
					w.must(w.Apply(w.ctx(), entries))
					equal(b, "remembered tools", len(w.Snapshot().Tools), 10*n)
				})
			}
			for unit, total := range totals {
				b.ReportMetric(total/float64(b.N*n), unit)
			}
		})
	}
}

func BenchmarkCall(b *testing.B) {
	w := newWorld(b)
	w.run(quiet("a"))
	for tool, arguments := range map[string]string{"echo": `{"text":"hi"}`, "big": `{"bytes":10000000}`} {
		b.Run(tool, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := w.Call(b.Context(), Request{Server: "a", Tool: tool, Arguments: json.RawMessage(arguments)}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
