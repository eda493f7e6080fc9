package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func randomJSONC(r *rand.Rand, depth int) string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	space := func() string { return one("", "", " ", "\r\n\t", strings.Repeat(" ", r.IntN(20)), "/* , */", "// ]\n") }
	text := func() string {
		s := `"`
		for range r.IntN(4) {
			s += one("a", "plain and rather long", `\"`, `\\`, `\u00e9`, "é", "//", " ")
		}
		return s + `"`
	}
	kind := r.IntN(4)
	if depth == 0 || kind == 0 {
		return space() + one(text(), text(), "0", "-1.5e3", "120", "true", "false", "null") + space()
	}
	var items []string
	for range r.IntN(4) {
		item := randomJSONC(r, depth-1)
		if kind > 1 {
			item = space() + text() + space() + ":" + item
		}
		items = append(items, item)
	}
	body := strings.Join(items, ",")
	if len(items) > 0 {
		body += one("", ",") + space()
	}
	if kind > 1 {
		return "{" + body + "}"
	}
	return "[" + body + "]"
}

// Another parser is the judge, for good documents and for damaged ones, and a
// tiny window puts every kind of token across its edge.
func TestScanAgreesWithHujson(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		data := []byte("[" + randomJSONC(r, 4) + "]\n")
		if at := 1 + r.IntN(len(data)-2); r.IntN(2) == 0 && data[at] < 0x80 {
			const damage = `{}[]",:\/*-.e0 x`
			data[at] = damage[r.IntN(len(damage))]
		}
		standard, wantErr := hujson.Standardize(bytes.Clone(data))
		got, err := scan(bytes.NewReader(data), r.Int64N(20), &selection{all: true})
		_, skipErr := scan(bytes.NewReader(data), r.Int64N(20), &selection{})
		if (err != nil) != (wantErr != nil) || fmt.Sprint(err) != fmt.Sprint(skipErr) {
			t.Fatalf("%q: got %v, and %v with nothing picked; want %v", data, err, skipErr, wantErr)
		}
		if err == nil && !reflect.DeepEqual(decode(t, got), decode(t, standard)) {
			t.Fatalf("%q: got %s", data, got)
		}
	}
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return value
}

// busyFile is shaped like a ~/.claude.json that has grown to that size.
func busyFile(size int) string {
	prompt := `        {
          "display": "why does \"go test\" fail in this folder?\nHere is what it prints, with the flags that I used:",
          "pastedContents": {}
        },
`
	var b strings.Builder
	b.WriteString("{\n  \"projects\": {\n")
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "    \"/src/%d\": {\n      \"history\": [\n%s      ],\n      \"lastCost\": 0.25,\n      \"mcpServers\": {}\n    },\n", i, strings.Repeat(prompt, 100))
	}
	return b.String() + "  },\n  \"mcpServers\": {\"a\": {\"command\": \"a\"}}\n}\n"
}

func TestPickHoldsLittleOfALargeFile(t *testing.T) {
	path := write(t, ".claude.json", busyFile(8<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := Read(path, "", []string{"/mcpServers", "/projects/~1src~17/mcpServers"})
	runtime.ReadMemStats(&after)
	if want := `{"projects":{"/src/7":{"mcpServers":{}}},"mcpServers":{"a":{"command":"a"}}}`; err != nil || string(got) != want {
		t.Fatalf("got %s, %v", got, err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func BenchmarkPick20MB(b *testing.B) {
	path := write(b, ".claude.json", busyFile(20<<20))
	b.SetBytes(20 << 20)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(path, "", []string{"/mcpServers", "/projects/~1src~17/mcpServers"}); err != nil {
			b.Fatal(err)
		}
	}
}
