package document

import "slices"

// A node is a value that is kept.
type node struct {
	kind    byte   // '{', '[', or 0 for a scalar
	text    []byte // a scalar, as written
	keys    []string
	members map[string]*node
	items   []*node // nil where a pick passed one over
	// partial marks a container that is only on the way to picked values.
	partial bool
}

// set adds a member to an object that stands under the key parent. Of a repeated
// key the later value wins, but a second block of servers is joined to the
// first: people paste a README's snippet below the block that they already have.
func (n *node) set(parent, key string, value *node) {
	old, repeated := n.members[key]
	switch {
	case !repeated:
		if n.members == nil {
			n.members = map[string]*node{}
		}
		n.keys = append(n.keys, key)
		n.members[key] = value
	case isWrapper(parent, key) && old.isObject() && value.isObject():
		for _, name := range value.keys {
			old.set(key, name, value.members[name])
		}
	default:
		n.members[key] = value
	}
}

// isWrapper reports whether key holds servers, and is not itself a server's name.
func isWrapper(parent, key string) bool {
	wrappers := []string{"mcpServers", "servers", "mcp", "mcp_servers", "context_servers", "extensions"}
	return parent == "mcp" && key == "servers" || slices.Contains(wrappers, key) && !slices.Contains(wrappers, parent)
}

func (n *node) isObject() bool { return n != nil && n.kind == '{' }

// absent reports whether nothing was picked here. Such a node is left out, so
// that an answer changes only when a picked value does.
func (n *node) absent() bool {
	if n == nil || !n.partial {
		return n == nil
	}
	for _, member := range n.members {
		if !member.absent() {
			return false
		}
	}
	return !slices.ContainsFunc(n.items, func(item *node) bool { return !item.absent() })
}

func (n *node) appendTo(out []byte) []byte {
	switch {
	case n.absent():
		return append(out, "null"...)
	case n.kind == '{':
		out = append(out, '{')
		for _, key := range n.keys {
			if member := n.members[key]; !member.absent() {
				out = append(appendString(appendComma(out), key), ':')
				out = member.appendTo(out)
			}
		}
		return append(out, '}')
	case n.kind == '[':
		items := n.items
		for len(items) > 0 && items[len(items)-1].absent() {
			items = items[:len(items)-1]
		}
		out = append(out, '[')
		for _, item := range items {
			out = item.appendTo(appendComma(out))
		}
		return append(out, ']')
	}
	return append(out, n.text...)
}

// appendComma appends a comma, unless out ends with an opening bracket.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// appendString appends s as a JSON string, escaping only what must be.
func appendString(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
