package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Caller runs a host function. Its request is JSON, and so is its answer, as
// [Encode] makes it.
type Caller func(function string, request []byte) (answer []byte)

// Handle answers one request of the ABI. Plugins do not call it: it is what runs
// them, in a module and in package plugintest alike.
func Handle(plugins []Plugin, op string, request []byte, call Caller) (reply []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = Encode(nil, &Error{Code: "panic", Message: fmt.Sprint(cause)})
		}
	}()
	return Encode(dispatch(plugins, op, request, call))
}

func dispatch(plugins []Plugin, op string, request []byte, call Caller) (any, error) {
	if op == "describe" {
		manifests := make([]Manifest, len(plugins))
		for i, p := range plugins {
			manifests[i] = p.Manifest()
		}
		return map[string][]Manifest{"plugins": manifests}, nil
	}
	var head struct {
		Plugin string          `json:"plugin"`
		Config json.RawMessage `json:"config"`
	}
	if err := json.Unmarshal(request, &head); err != nil {
		return nil, &Error{Code: CodeSyntax, Message: err.Error()}
	}
	if i := slices.IndexFunc(plugins, func(p Plugin) bool { return p.Name == head.Plugin }); i >= 0 {
		for _, h := range plugins[i].hooks() {
			if h.name == op && h.run != nil {
				return h.run(&Host{config: head.Config, call: call}, request)
			}
		}
	}
	return nil, &Error{Code: CodeUnsupported, Message: fmt.Sprintf("the module has no plugin %q with the hook %s", head.Plugin, op)}
}

type hook struct {
	name string
	run  func(*Host, []byte) (any, error) // nil if the plugin lacks it
}

func (p Plugin) hooks() []hook {
	return []hook{
		typed(HookResolve, p.Resolve), typed(HookRetry, p.Retry), typed(HookRepair, p.Repair),
		typed(HookPolicyServers, p.PolicyServers), typed(HookPolicyCall, p.PolicyCall), typed(HookPolicyResult, p.PolicyResult),
	}
}

func typed[Request, Answer any](name string, f func(*Host, Request) (Answer, error)) hook {
	if f == nil {
		return hook{name: name}
	}
	return hook{name, func(h *Host, data []byte) (any, error) {
		var request Request
		if err := json.Unmarshal(data, &request); err != nil {
			return nil, &Error{Code: CodeSyntax, Message: err.Error()}
		}
		answer, err := f(h, request)
		// The ABI wants these lists, and Go would write null for an empty one.
		switch a := any(&answer).(type) {
		case *ResolveAnswer:
			a.Servers = append([]Server{}, a.Servers...)
		case *RepairAnswer:
			a.Edits = append([]Edit{}, a.Edits...)
		}
		return answer, err
	}}
}

// Encode wraps a value as {"ok": VALUE}, or an error as {"error": {"code",
// "message"}}. An error that is no *Error gets the code "failed".
func Encode(value any, err error) []byte {
	if err == nil {
		var data []byte
		if data, err = json.Marshal(map[string]any{"ok": value}); err == nil {
			return data
		}
	}
	named := Error{Code: "failed", Message: err.Error()}
	if e, ok := errors.AsType[*Error](err); ok {
		if named.Code = e.Code; named.Message == e.Error() {
			named.Message = e.Message
		}
	}
	return encode(map[string]Error{"error": named})
}

// Decode undoes [Encode]. Its error is always an *Error, with the code
// "bad_reply" if data has neither form or does not fit into.
func Decode(data []byte, into any) error {
	var wrapped struct {
		OK    json.RawMessage `json:"ok"`
		Error *Error          `json:"error"`
	}
	err := json.Unmarshal(data, &wrapped)
	switch {
	case err != nil:
	case wrapped.Error != nil && wrapped.Error.Code != "":
		return wrapped.Error
	case len(wrapped.OK) == 0 || wrapped.OK[0] != '{':
		err = errors.New(`want {"ok": {...}} or {"error": {"code", "message"}}`)
	default:
		if err = json.Unmarshal(wrapped.OK, into); err == nil {
			return nil
		}
	}
	return &Error{Code: "bad_reply", Message: err.Error()}
}

// Request encodes a hook's request as a host sends it, with the plugin's name
// and its settings, which may be empty.
func Request(plugin string, config json.RawMessage, request any) ([]byte, error) {
	if len(config) == 0 || string(config) == "null" {
		config = json.RawMessage("{}")
	}
	head, err := json.Marshal(struct {
		Plugin string          `json:"plugin"`
		Config json.RawMessage `json:"config"`
	}{plugin, config})
	if err != nil {
		return nil, fmt.Errorf("encode the plugin's settings: %w", err)
	}
	fields, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return slices.Concat(head[:len(head)-1], []byte(","), fields[1:]), nil
}
