//go:build wasip1

// This guest is written against ABI version 1 with no SDK. Every later host must
// run it: never edit it.
package main

import (
	"encoding/json"
	"unsafe"
)

//go:wasmimport harness_v1 read
func read(dst *byte, size uint32) uint32

//go:wasmimport harness_v1 call
func call(name *byte, nameSize uint32, request *byte, requestSize uint32) uint32

//go:wasmimport harness_v1 reply
func reply(data *byte, size uint32)

type object = map[string]any

func main() {}

// take reads in small pieces, as a guest may.
func take(size uint32) []byte {
	data := make([]byte, size)
	for at := uint32(0); at < size; {
		at += read(&data[at], min(size-at, 100))
	}
	return data
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func host(function string, request object) (answer object) {
	data, err := json.Marshal(request)
	must(err)
	must(json.Unmarshal(take(call(unsafe.StringData(function), uint32(len(function)), &data[0], uint32(len(data)))), &answer))
	return answer
}

// at follows keys and indexes into a JSON value.
func at(value any, steps ...any) any {
	for _, step := range steps {
		switch step := step.(type) {
		case string:
			value = value.(object)[step]
		case int:
			value = value.([]any)[step]
		}
	}
	return value
}

func text(value any, steps ...any) string { return at(value, steps...).(string) }

//go:wasmexport harness_v1_handle
func handle(opSize, requestSize uint32) {
	op := string(take(opSize))
	var request object
	must(json.Unmarshal(take(requestSize), &request))
	data, err := json.Marshal(object{"ok": answer(op, request)})
	must(err)
	reply(&data[0], uint32(len(data)))
}

func answer(op string, r object) object {
	switch op {
	case "describe":
		return object{"plugins": []object{{
			"name": "frozen", "version": "1.0.0", "only_if": []string{"~/.frozen/*"},
			"hooks":  []string{"resolve", "retry", "repair", "policy.servers", "policy.call", "policy.result"},
			"grants": object{"read": []string{"~/.frozen/*"}, "env": []string{"FROZEN"}, "http": []string{"${setting:url}"}},
		}}}
	case "resolve":
		return resolve(r)
	case "retry":
		return object{"retry": true, "after_ms": at(r, "attempt").(float64) + at(r, "elapsed_ms").(float64) + at(r, "error", "retry_after_ms").(float64),
			"reason": text(r, "subject") + text(r, "name") + text(r, "error", "class") + text(r, "error", "message"), "state": []any{r["state"]}}
	case "repair":
		message := host("transcript.get", object{"id": text(r, "outline", 0, "id")})
		return object{"edits": []object{{"op": "add_result", "message": text(r, "violations", 0, "message"),
			"call_id": text(r, "violations", 0, "call_id"), "text": text(r, "target", "wire") + text(message, "ok", "blocks", 0, "body")}}}
	case "policy.servers":
		return object{"verdicts": object{text(r, "servers", 0, "name"): object{"allow": false, "reason": text(r, "servers", 0, "command")}}}
	case "policy.call":
		return object{"decision": "ask", "reason": text(r, "kind") + text(r, "origin") + text(r, "session") + text(r, "root") +
			text(r, "server") + text(r, "tool") + text(r, "arguments", "path")}
	}
	return object{"result": object{"content": []object{{"type": "text", "text": text(r, "tool") + text(r, "result", "content", 0, "text")}}}}
}

func resolve(r object) object {
	for _, field := range []string{"os", "config_dir", "app_dir", "root", "dir"} {
		host("log", object{"text": text(r, field)})
	}
	dir := text(r, "home") + "/.frozen"
	source := dir + "/a.toml"
	doc := host("doc.read", object{"path": source, "format": "toml", "pick": []string{"/server"}})
	return object{
		"servers": []object{{"name": text(r, "plugin"), "source": source, "command": text(doc, "ok", "value", "server", "command"), "args": []string{
			text(host("fs.list", object{"path": dir}), "ok", "entries", 1, "name"),
			text(host("fs.read", object{"path": dir + "/b.txt"}), "ok", "text"),
			text(host("env.get", object{"name": "FROZEN"}), "ok", "value"),
			text(host("http.get", object{"url": text(r, "config", "url"), "headers": object{"X-Say": "pong"}}), "ok", "body"),
			text(host("fs.read", object{"path": dir + "/none"}), "error", "code"),
			text(host("env.get", object{"name": "HOME"}), "error", "code"),
			text(host("no.such.function", object{}), "error", "code"),
		}}},
		"mentions": []object{{"name": "other", "tool": "search", "source": source}},
	}
}
