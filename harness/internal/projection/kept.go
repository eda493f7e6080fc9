package projection

import (
	"encoding/json"
	"maps"

	"github.com/harness/harness/sdk"
)

// Kept is what lasts for the process, though a host may not: runtime servers, the
// last good settings, and what Options.Trust found, which must not be granted twice.
type Kept struct {
	lastGood map[string]json.RawMessage
	runtime  map[string]sdk.Server
	granted  map[string]string
}

// Keep returns what a later Projection of the same folder takes over.
func (p *Projection) Keep() Kept {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Kept{maps.Clone(p.lastGood), maps.Clone(p.runtime), maps.Clone(p.granted)}
}
