package projection

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/wasm"
)

// BenchmarkProject measures a usual start: a new host, the real resolvers, and
// sources that have not changed. The time per server should stay level.
func BenchmarkProject(b *testing.B) {
	cache := b.TempDir() // so that the resolvers are compiled once
	for _, count := range []int{20, 200, 2000} {
		b.Run(fmt.Sprint(count, "-servers"), func(b *testing.B) {
			w := newWorld(b)
			w.dirs.Cache = cache
			files := []string{"home/.claude.json", "home/.cursor/mcp.json", "project/.mcp.json", userFile}
			for i, name := range files {
				var entries []string
				for n := range count / len(files) {
					entries = append(entries, fmt.Sprintf(`"s%d-%d": {"command": "npx", "args": ["-y", "server-%[1]d-%[2]d"], "env": {"API_KEY": "${KEY:-none}"}}`, i, n))
				}
				w.write(name, `{"mcpServers": {`+strings.Join(entries, ",")+"}}")
			}
			start := func() (*Projection, *View) {
				plugins := wasm.Open(wasm.Options{Dirs: w.dirs, Log: hclog.NewNullLogger()})
				defer func() { w.must(plugins.Close()) }()
				p := New(Options{Dirs: w.dirs, Plugins: plugins})
				return p, w.project(p)
			}
			p, _ := start()
			w.must(p.Trust(b.Context()))
			b.ReportAllocs()
			for b.Loop() {
				if _, view := start(); len(view.Config.Servers) != count || len(view.Config.Problems) > 0 {
					b.Fatalf("%d servers, with %v", len(view.Config.Servers), view.Config.Problems)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/server")
		})
	}
}
