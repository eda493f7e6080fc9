// Package settings reads and edits harness's own settings files.
package settings

import (
	"encoding/json"
	"time"

	"github.com/harness/harness/harness/internal/api"
)

// Settings are all layers merged, with defaults filled in. They are not changed
// after loading.
type Settings struct {
	Model     string // PROVIDER/MODEL
	Effort    string // of reasoning: none, low, medium or high; empty for the model's default
	Providers map[string]Provider
	Limits    Limits
	Tools     Tools
	Sources   Sources
	Plugins   map[string]Plugin
	// Permissions has one element for each layer that has rules, since lists add up.
	Permissions []Permissions
	Managed     Managed
}

// A Provider adds an endpoint, or changes a built-in one.
type Provider struct {
	Wire    string // anthropic, openai-chat, openai or gemini
	BaseURL string
	KeyVar  string            // the variable that holds the key
	Headers map[string]string // values may hold ${V}
	Window  int64             // of its models, in tokens, where the catalogue does not know
}

// Limits end a turn cleanly. Zero is no limit.
type Limits struct {
	MaxSteps int
	MaxCost  float64 // in dollars
}

// Tools says how tools are offered and bounded.
type Tools struct {
	Mode           string // auto, direct, search or code
	CodeTimeout    time.Duration
	MaxResultBytes int // the most of one result that a model sees
}

// Sources chooses among the resolvers.
type Sources struct {
	Disable []string // resolvers that are not run
	Off     []string // resolvers whose servers are listed, as disabled
}

// Plugin is the settings of one plugin.
type Plugin struct {
	Disabled bool
	Config   json.RawMessage
	// Managed says that a managed layer has an entry for it, which then is the whole entry.
	Managed bool
	// Path and SHA256 pin a module that a managed layer supplies.
	Path, SHA256 string
}

// Permissions are the rules of one layer.
type Permissions struct {
	Source           string
	Scope            api.Scope
	Allow, Ask, Deny []string
}

// Managed is what only managed layers can set. A later one can only tighten it.
type Managed struct {
	AllowedProviders  []string // nil allows all
	ForbidUserPlugins bool
	ForbidYes         bool
}
