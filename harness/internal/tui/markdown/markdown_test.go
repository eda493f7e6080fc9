package markdown

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/harness/harness/harness/internal/tui/style"
)

func whole(text string, width int) []string {
	var s Stream
	return append(s.Write(text, width), s.Rest(width)...)
}

func TestBlocks(t *testing.T) {
	for text, want := range map[string]string{
		"\n\n# Title\n\n\n\ntext\n\n":                  "Title\n\ntext",
		"- one two three four five six\n  - [x] done":  "• one two three four\n  five six\n  ✓ done",
		"10. one two three four five":                  "10. one two three four\n    five",
		"> - quoted":                                   "│ • quoted",
		"a\n````md\n```\n# *kept*\n````\nb":            "a\n\n  ```\n  # *kept*\n\nb",
		"```\nan unclosed line of code that is long":   "  an unclosed line of code that is long",
		"| a | n |\n|---|--:|\n| x\\|y | 100 |":        "a       n\n───   ───\nx|y   100",
		"|a|b|c|\n|-|-|-|\n|12345678|12345678|1234567": "a: 12345678\nb: 12345678\nc: 1234567",
		"| not a table":                                "| not a table",
		"a_b_c 2 * 3 ~/x <T> \\*":                      "a_b_c 2 * 3 ~/x <T> *",
		"`a\\*b` &#27; [x](y)":                         "a\\*b &#27; x (y)",
		"#hashtag":                                     "#hashtag",
	} {
		if got := ansi.Strip(strings.Join(whole(text, 22), "\n")); got != want {
			t.Errorf("%q gives\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestStyles(t *testing.T) {
	want := style.Bold.Of("a "+style.Cyan.Of("b")) + " " + style.Italic.Of("c") + " " + style.Strike.Of("d")
	if got := inline("**a `b`** _c_ ~~d~~"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	want = style.Magenta.Of("return") + " " + style.Green.Of(`"\" //"`) + " " + style.Dim.Of("// if")
	if got := highlight(`return "\" //" // if`, "go"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiecesMakeNoDifference(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	parts := []string{"\n", "\n", "\n", " ", "word", "漢", "**", "*", "`", "```go", "```", "~~", "| ", "|-|-|", "- ", "1. ", "> ", "# ",
		"[", "](", ")", "\\", "\"", "\t", "\x1b[2J", "\u009b", "---"}
	foreign := regexp.MustCompile("\x1b\\[[0-9]*[^0-9m]|[\u009b\t\n]")
	for range 3000 {
		var s Stream
		var text string
		var rows []string
		width := 1 + r.IntN(40)
		for range r.IntN(40) {
			piece := parts[r.IntN(len(parts))]
			text, rows = text+piece, append(rows, s.Write(piece, width)...)
			s.Rest(width)
		}
		if rows = append(rows, s.Rest(width)...); !slices.Equal(rows, whole(text, width)) {
			t.Fatalf("%q in pieces gives %q, and whole %q", text, rows, whole(text, width))
		}
		if foreign.MatchString(strings.Join(rows, "")) {
			t.Fatalf("%q gives %q", text, rows)
		}
	}
}

func TestEndlessLineIsPrintedAsItGoes(t *testing.T) {
	var s Stream
	rows := s.Write(strings.Repeat("word ", 10_000), 80)
	if len(s.partial) > maxLine || strings.Count(strings.Join(append(rows, s.Rest(80)...), " "), "word") != 10_000 {
		t.Fatalf("%d rows, and %d bytes wait", len(rows), len(s.partial))
	}
}
