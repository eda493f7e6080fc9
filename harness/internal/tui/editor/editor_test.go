package editor

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/harness/harness/harness/internal/tui/style"
)

func TestKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"a👩‍👩‍👧", "backspace", "a|"},
		{"e\u0301x", "home right", "e\u0301|x"},
		{"one two/three", "ctrl+w", "one |"},
		{"one two/three", "alt+backspace", "one two/|"},
		{"one two", "alt+b ctrl+k home ctrl+y", "two|one "},
		{"one two", "ctrl+a alt+d", "| two"},
		{"one\ntwo", "ctrl+u", "one\n|"},
		{"one\ntwo", "ctrl+u ctrl+u", "one|"},
		{"one", "left shift+enter", "on\n|e"},
		{"", "backspace delete ctrl+w ctrl+k", "|"},
	} {
		var e Editor
		e.Set(c.text)
		for key := range strings.FieldsSeq(c.keys) {
			e.Press(key)
		}
		if e.Insert("|"); e.Text() != c.want {
			t.Errorf("%s on %q gives %q, want %q", c.keys, c.text, e.Text(), c.want)
		}
	}
}

func TestLongPasteIsOneCharacter(t *testing.T) {
	var e Editor
	e.Insert("see ")
	e.Paste(strings.Repeat("line\r\n", 20))
	if e.Shown() != "see [paste 1: 20 lines]" || e.Text() != "see "+strings.Repeat("line\n", 20) {
		t.Fatalf("shown %q for %q", e.Shown(), e.Text())
	}
	if e.Press("backspace"); e.Text() != "see " {
		t.Fatalf("backspace left %q", e.Text())
	}
}

func TestRowsAndMoves(t *testing.T) {
	var e Editor
	e.Set("one two 漢字漢\nx")
	rows, row, column := e.Rows(9, 5)
	if !slices.Equal(rows, []string{"one two ", "漢字漢", "x"}) || row != 2 || column != 1 {
		t.Fatalf("rows %q, cursor at %d, %d", rows, row, column)
	}
	if e.Move(1, 9) || !e.Move(-1, 9) || e.Before() != "one two " || !e.Move(-1, 9) || e.Move(-1, 9) {
		t.Fatalf("the cursor is after %q", e.Before())
	}
}

func TestCursorStaysInView(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	texts := []string{"a", "word ", "漢", "\n", "\t", "\u0301", "\x1b", "🇩🇪"}
	keys := strings.Fields("left right alt+b alt+f home end backspace delete ctrl+w ctrl+u ctrl+k ctrl+y alt+d")
	for range 300 {
		var e Editor
		width, height := 4+r.IntN(12), 1+r.IntN(4)
		for range 60 {
			switch r.IntN(4) {
			case 0:
				e.Press(keys[r.IntN(len(keys))])
			case 1:
				e.Move(r.IntN(3)-1, width)
			default:
				e.Insert(texts[r.IntN(len(texts))])
			}
			rows, row, column := e.Rows(width, height)
			if len(rows) > height || row < 0 || row >= len(rows) || column > width || style.Width(rows[row]) > width || !utf8.ValidString(e.Before()) {
				t.Fatalf("%q at %d by %d: rows %q, cursor at %d, %d", e.Text(), width, height, rows, row, column)
			}
		}
	}
}
