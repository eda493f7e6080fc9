package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ name, format, text, want string }{
		{"empty", "json", "", `{}`},
		{"only comments", "json", bom + "// a\r\n/* b */ ", `{}`},
		{"comments and commas", "json", "{/**/\"a\"/*/*/:[1,2,],//x\r\"b\":\"//c\",}//", `{"a":[1,2],"b":"//c"}`},
		{"scalars as written", "json", `[1.10, -0, 1E+400, true, null, "\u00e9\n"]`, `[1.10,-0,1E+400,true,null,"\u00e9\n"]`},
		{"escaped key", "json", `{"\u0061\"\n":1}`, `{"a\"\u000a":1}`},
		{"other encoding in a comment", "json", "// caf\xe9\n{}", `{}`},
		{"later key wins whole", "json", `{"a":{"x":1},"b":2,"a":{"y":1}}`, `{"a":{"y":1},"b":2}`},
		{"wrappers are joined", "json", `{"mcpServers":{"a":{"x":1},"b":{}},"mcpServers":{"a":{"y":1},"c":{}}}`, `{"mcpServers":{"a":{"y":1},"b":{},"c":{}}}`},
		{"nested wrappers are joined", "json", `{"mcp":{"servers":{"a":1}},"mcp":{"servers":{"b":2}}}`, `{"mcp":{"servers":{"a":1,"b":2}}}`},
		{"a server named like a wrapper", "json", `{"servers":{"mcp":{"x":1},"mcp":{"y":1}}}`, `{"servers":{"mcp":{"y":1}}}`},

		{"empty", "toml", "# nothing\n", `{}`},
		{"tables", "toml", bom + "[a.\"b.c\"]\r\nx = [1, 2.5, 'C:\\d',]\r\ny = {z = true}\r\n", `{"a":{"b.c":{"x":[1,2.5,"C:\\d"],"y":{"z":true}}}}`},
		{"what JSON lacks", "toml", "a = inf\nb = 2026-01-02\nc = 1_000\n[[d]]\n", `{"a":"+Inf","b":"2026-01-02","c":1000,"d":[{}]}`},

		{"empty", "yaml", "# nothing\n---\n", `{}`},
		{"scalars as written", "yaml", bom + "a: [1.10, 0755, no, True, ~, '1', 2026-01-02]\r\n", `{"a":[1.10,"0755","no",true,null,"1","2026-01-02"]}`},
		{"markers", "yaml", "---\n1: a\n...\n---\n", `{"1":"a"}`},
		{"merges", "yaml", "a: &a {x: 1, y: 1}\nb: &b {x: 2}\nc: {y: 3, <<: [*b, *a]}\n", `{"a":{"x":1,"y":1},"b":{"x":2},"c":{"x":2,"y":3}}`},
		{"repeats", "yaml", "extensions: {a: {x: 1}}\nextensions: {a: {y: 1}, b: {}}\n", `{"extensions":{"a":{"y":1},"b":{}}}`},
	} {
		if got, err := Parse([]byte(c.text), c.format); err != nil || string(got) != c.want {
			t.Errorf("%s, %s: got %s, %v; want %s", c.format, c.name, got, err, c.want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"json", "{\n \"a\": 1\n \"b\": 2}", `line 3, column 2: expected "," or "}", found '"'`},
		{"json", bom + "{\r\n\"é\": [1", `line 2, column 8: expected "," or "]", found the end of the file`},
		{"json", `{"a": "C:\Users"}`, "line 1, column 10: a backslash in text must be doubled"},
		{"json", `{"a": "C:\users"}`, "line 1, column 10: a backslash in text must be doubled"},
		{"json", "{\"a\": \"b\n}", "line 1, column 7: this text has no closing quote"},
		{"json", "{\"a\": \"\tb\"}", "line 1, column 8: a control character"},
		{"json", "{“a”: 1}", "line 1, column 2: expected a key in double quotes or \"}\", found '“' (U+201C)"},
		{"json", "{\"a\": \x1b[2J}", `line 1, column 7: expected a value, found '\x1b'`},
		{"json", `{"a": hunter2}`, "line 1, column 7: expected a value; text needs double quotes"},
		{"json", `[01]`, "line 1, column 2: expected a value"},
		{"json", `[1,,]`, "line 1, column 4: expected a value, found ','"},
		{"json", `{} {}`, "line 1, column 4: expected the end of the file"},
		{"json", `{} /* a`, "line 1, column 4: this comment is never closed"},
		{"json", "{\"a\": \"caf\xe9\"}", "line 1, column 7: this text is not UTF-8"},
		{"json", "\xff\xfe{\x00}\x00", "line 1, column 1: the file is saved as UTF-16"},
		{"toml", "\x00a\x00=\x001", "line 1, column 1: the file is saved as UTF-16"},
		{"yaml", "\xfe\xff\x00a", "line 1, column 1: the file is saved as UTF-16"},
		{"toml", "a = 1\n\"é\" = ?\n", "line 2, column 7: "},
		{"toml", "a = “b”\n", "line 1, column 5: unexpected character '“' (U+201C)"},
		{"toml", "a = \"caf\xe9\"\n", "line 1, column 9: this text is not UTF-8"},
		{"toml", "a = 1\rb = 2\r", "line 1, column 6: a line must end with LF or CRLF"},
		{"toml", "[a]\nx = 1\n[a]\n", "line 3, column 2: "},
		{"yaml", "a:\n  b: 1\n  c: 2\n d: 3\ne: 4\n", "line 4: did not find expected key"},
		{"yaml", "a:\n\tb: 1\n", "line 2: YAML must be indented with spaces"},
		{"yaml", "a:\u00a01\nb: 2\n", "line 2: mapping values are not allowed in this context; this line or the one above has a no-break space"},
		{"yaml", "a: b: c\nd: 1", "line 1: mapping values are not allowed"},
		{"yaml", "a: 1\nb: *c\n", "line 2: unknown anchor"},
		{"yaml", "a: 1\nb: caf\xe9 x\nc: 1\n", "line 2: this text is not UTF-8"},
		{"yaml", "a: 1\n---\nb: 2\n", "line 2, column 1: a second YAML document"},
		{"yaml", "a: {{ b }}\n", "line 1, column 5: a key must be text"},
	} {
		got, err := Parse([]byte(c.text), c.format)
		if _, ok := errors.AsType[*SyntaxError](err); !ok || got != nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s %q: got %s, %v; want %s", c.format, c.text, got, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	aliases, merges := "a0: &a0 [x, x]\n", "a0: &a0 {}\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, c := range []struct{ name, format, text string }{
		{"nesting", "json", strings.Repeat("[", 100_000)},
		{"values", "json", "[" + strings.Repeat("0,", maxValues) + "]"},
		{"size", "toml", strings.Repeat("#\n", maxText)},
		{"nesting", "toml", "a = " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000)},
		{"keys", "toml", strings.Repeat("[[a]]\n", maxTOMLKeys+1)},
		{"dotted keys", "toml", strings.Repeat("a.", 100_000) + "a = 1"},
		{"nesting", "yaml", strings.Repeat("[", 1000) + strings.Repeat("]", 1000)},
		{"nesting beyond the parser's own limit", "yaml", strings.Repeat("[", 100_000)},
		{"alias bomb", "yaml", aliases},
		{"merge bomb", "yaml", merges},
		{"long aliases", "yaml", "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]"},
		{"alias of itself", "yaml", "a: &a [*a]"},
	} {
		if _, err := Parse([]byte(c.text), c.format); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, %s: got %v", c.format, c.name, err)
		}
	}

	huge := write(t, "huge.json", "")
	if err := os.Truncate(huge, maxJSON+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(huge, "", nil); !errors.Is(err, ErrTooLarge) {
		t.Errorf("Read of a huge file: %v", err)
	}
	if _, err := ReadFile(huge); !errors.Is(err, ErrTooLarge) {
		t.Errorf("ReadFile of a huge file: %v", err)
	}
}

func TestPick(t *testing.T) {
	pick := func(doc string, pointers ...string) (json.RawMessage, error) {
		return parse(strings.NewReader(doc), int64(len(doc)), "json", pointers)
	}
	const doc = `{"a": {"b": 1, "c": {}}, "d/e": {"~f": 2}, "list": [1, {"x": 2, "y": 3}, 4], "r": {"s": 1}, "r": {"t": 2}, "n": null}`
	for pointers, want := range map[string]string{
		"/a/b":                `{"a":{"b":1}}`,
		"/a/c /n":             `{"a":{"c":{}},"n":null}`,
		"/a/b /a":             `{"a":{"b":1,"c":{}}}`,
		"/d~1e/~0f":           `{"d/e":{"~f":2}}`,
		"/~*IS /a/~*c":        `{"a":{"c":{}},"list":[1,{"x":2,"y":3},4]}`,
		"/list/1/y":           `{"list":[null,{"y":3}]}`,
		"/a/z /a/b/z /z /r/s": `{}`,
	} {
		if got, err := pick(doc, strings.Fields(pointers)...); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", pointers, got, err, want)
		}
	}
	if _, err := pick(doc, "a"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a pointer with no slash: %v", err)
	}
	if _, err := pick(`{"a": 1, "b": [1 2]}`, "/a"); err == nil {
		t.Error("a syntax error outside the pick went unnoticed")
	}
}

func TestRead(t *testing.T) {
	for name, text := range map[string]string{"a.TOML": "a = 1\nb = 2", "a.yml": "a: 1\nb: 2", "a.conf": `{"a": 1, "b": 2}`} {
		if got, err := Read(write(t, name, text), "", []string{"/a"}); err != nil || string(got) != `{"a":1}` {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	file := write(t, ".codex", "")
	for _, missing := range []string{file + "x", filepath.Join(file, "config.toml")} {
		if _, err := Read(missing, "", nil); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", missing, err)
		}
	}
	if _, err := Read(t.TempDir(), "", nil); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder: %v", err)
	}
	if _, err := Read(file, "ini", nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an unknown format: %v", err)
	}
}
