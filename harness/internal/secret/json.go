package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"sync"
)

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// RedactJSON hides every known secret in the strings of a JSON text, which stays
// valid if it was.
func (s *Set) RedactJSON(data []byte) []byte {
	if s.empty() || !bytes.ContainsRune(data, '\\') && s.Redact(string(data)) == string(data) {
		return data
	}
	if !json.Valid(data) {
		return []byte(s.Redact(string(data)))
	}
	return jsonString().ReplaceAllFunc(data, func(literal []byte) []byte {
		var plain string
		if json.Unmarshal(literal, &plain) != nil || s.Redact(plain) == plain {
			return literal
		}
		quoted, err := json.Marshal(s.Redact(plain))
		if err != nil {
			return []byte(`"` + Hidden + `"`)
		}
		return quoted
	})
}

func (s *Set) empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.values) == 0
}
