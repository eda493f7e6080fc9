package api

import (
	"fmt"
	"strings"
)

// Summary sums a fleet up, as in "MCP 16/18, 1 retrying, 1 failed". Servers that
// are switched off are not among the total.
func Summary(servers []ServerState) string {
	counts := map[State]int{}
	for _, s := range servers {
		counts[s.State]++
	}
	parts := []string{fmt.Sprintf("MCP %d/%d", counts[Connected], len(servers)-counts[State(Disabled)])}
	for _, state := range []State{Starting, Retrying, GaveUp, NeedsAuth, Stopped, State(Invalid), State(Untrusted), State(Denied)} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], strings.ReplaceAll(string(state), "_", " ")))
		}
	}
	return strings.Join(parts, ", ")
}
