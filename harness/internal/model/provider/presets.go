package provider

// The wires, as the `wire` setting names them.
const (
	wireAnthropic = "anthropic"
	wireResponses = "openai"
	wireChat      = "openai-chat"
	wireGemini    = "gemini"
)

// An endpoint is a provider: a preset, an entry of the settings, or one laid over the other.
type endpoint struct {
	name, wire string
	keyVar     string // empty if it needs no key
	baseURL    string
	urlVar     string // a variable that replaces baseURL
	model      string // the default; empty if there is none
	catalogue  string // its id there
	dialect    string // of Chat Completions
}

// presets are in the order in which a default is sought.
func presets() []endpoint {
	return []endpoint{
		{"anthropic", wireAnthropic, "ANTHROPIC_API_KEY", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "claude-sonnet-5", "anthropic", ""},
		{"openai", wireResponses, "OPENAI_API_KEY", "https://api.openai.com/v1", "OPENAI_BASE_URL", "gpt-5.6-sol", "openai", ""},
		{"openai-chat", wireChat, "OPENAI_API_KEY", "https://api.openai.com/v1", "OPENAI_BASE_URL", "gpt-5.2", "openai", "openai"},
		{"gemini", wireGemini, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", "gemini-3.1-pro-preview-customtools", "gemini", ""},
		{"openrouter", wireChat, "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "", "anthropic/claude-sonnet-4.6", "openrouter", "openrouter"},
		{"deepseek", wireChat, "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1", "", "deepseek-v4-pro", "deepseek", "deepseek"},
		{"moonshot", wireChat, "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1", "", "kimi-k3", "moonshot", "moonshot"},
		{"mistral", wireChat, "MISTRAL_API_KEY", "https://api.mistral.ai/v1", "", "mistral-large-latest", "", "mistral"},
		{"groq", wireChat, "GROQ_API_KEY", "https://api.groq.com/openai/v1", "", "moonshotai/kimi-k2-instruct-0905", "groq", ""},
		{"xai", wireChat, "XAI_API_KEY", "https://api.x.ai/v1", "", "grok-4.5", "xai", ""},
		{"cerebras", wireChat, "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1", "", "gpt-oss-120b", "cerebras", ""},
		{"doubao", wireChat, "ARK_API_KEY", "https://ark.cn-beijing.volces.com/api/v3", "", "", "", "doubao"},
		{"ollama", wireChat, "", "http://127.0.0.1:11434/v1", "", "", "", ""},
		{"llamacpp", wireChat, "", "http://127.0.0.1:8080/v1", "", "", "", ""},
		{"vllm", wireChat, "", "http://127.0.0.1:8000/v1", "", "", "", ""},
	}
}
