package style

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  []string
	}{
		{"one two three", 7, []string{"one two", "three"}},
		{"  indented word", 12, []string{"  indented", "word"}},
		{"unbreakable", 5, []string{"unbre", "akabl", "e"}},
		{"a 漢字漢字。", 10, []string{"a 漢字漢", "字。"}},
		{"a\n\nb", 5, []string{"a", "", "b"}},
		{Bold.Of("one two"), 4, []string{"\x1b[1mone\x1b[m", "\x1b[1mtwo\x1b[22m"}},
	} {
		if got := Wrap(c.text, c.width); !slices.Equal(got, c.want) {
			t.Errorf("Wrap(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

func TestRowsFitAndLoseNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", "word", " ", "  ", "漢", "👩‍👩‍👧", "e\u0301", Red.Of("red text"), Bold.Of("b " + Cyan.Of("c"))}
	for range 2000 {
		var s string
		for range r.IntN(20) {
			s += parts[r.IntN(len(parts))]
		}
		width := 2 + r.IntN(20)
		wrapped, chopped := Wrap(s, width), Chop(s, width)
		for _, row := range slices.Concat(wrapped, chopped) {
			if _, open := enclose(row, nil); Width(row) > width || len(open) > 0 {
				t.Fatalf("%q at %d gives the row %q", s, width, row)
			}
		}
		ink := func(s string) string { return strings.ReplaceAll(ansi.Strip(s), " ", "") }
		if ink(strings.Join(wrapped, "")) != ink(s) || ansi.Strip(strings.Join(chopped, "")) != ansi.Strip(s) {
			t.Fatalf("%q at %d became %q and %q", s, width, wrapped, chopped)
		}
	}
}

func TestColourlessKeepsOtherStyles(t *testing.T) {
	if got := Colourless(Red.Of("a" + Bold.Of(Green.Of("b")))); got != "a"+Bold.Of("b") {
		t.Fatalf("got %q", got)
	}
}
