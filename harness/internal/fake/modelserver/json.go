package modelserver

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// An obj is a JSON object. Requests are read untyped, so that an unknown field
// or a wrong type can be refused.
type obj = map[string]any

func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

func str(v any) string { return as[string](v) }

func objects(v any) []obj {
	var list []obj
	for _, e := range as[[]any](v) {
		list = append(list, as[obj](e))
	}
	return list
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func event(data obj) string {
	if kind := str(data["type"]); kind != "" {
		return "event: " + kind + "\ndata: " + encode(data) + "\n\n"
	}
	return "data: " + encode(data) + "\n\n"
}

// halves splits text into two deltas.
func halves(s string) []string {
	if s == "" {
		return nil
	}
	n := len(s) / 2
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return []string{s[:n], s[n:]}
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
