package screen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
)

func TestTerminalHoldsAllThatWasPrintedAndTheLastFrame(t *testing.T) {
	const width, height = 12, 6
	r := rand.New(rand.NewPCG(4, 4))
	terminal := vt.NewEmulator(width, height)
	var p painter
	var printed []string
	for i := range 300 {
		var f Frame
		for range r.IntN(3) * r.IntN(8) {
			f.Print = append(f.Print, fmt.Sprint("row ", len(printed)+len(f.Print)))
		}
		for range 1 + r.IntN(height) {
			f.Live = append(f.Live, strings.Repeat("x", 1+r.IntN(width)))
		}
		f.Row, f.Column = r.IntN(len(f.Live)), r.IntN(width)
		printed = append(printed, f.Print...)
		if _, err := terminal.WriteString(p.paint(f, width, height)); err != nil {
			t.Fatal(err)
		}
		var all string
		for _, line := range terminal.Scrollback().Lines() {
			all += line.String() + "\n"
		}
		rows := strings.Split(strings.TrimSpace(all+terminal.String()), "\n")
		for i := range rows {
			rows[i] = strings.TrimRight(rows[i], " ")
		}
		cursor := terminal.CursorPosition()
		if !slices.Equal(rows, slices.Concat(printed, f.Live)) || cursor.X != f.Column || terminal.ScrollbackLen()+cursor.Y != len(printed)+f.Row {
			t.Fatalf("frame %d, %+v: the cursor is at %v in\n%s", i, f, cursor, terminal.String())
		}
		if f.Print = nil; p.paint(f, width, height) != "" {
			t.Fatal("an unchanged frame was drawn again")
		}
	}
}

func TestNarrowingCountsRewrappedRows(t *testing.T) {
	var p painter
	p.paint(Frame{Live: []string{"", strings.Repeat("─", 80), strings.Repeat("x", 40), "status"}, Row: 2, Column: 40}, 80, 24)
	if wider, narrower := p.cursorRow(200), p.cursorRow(30); wider != 2 || narrower != 1+3+1 {
		t.Fatalf("the cursor is %d and %d rows down", wider, narrower)
	}
}

func TestClipKeepsTheCursor(t *testing.T) {
	f := clip(Frame{Live: []string{"a", "b", "too long", "d", "e"}, Row: 1, Column: 9}, 4, 2)
	if !slices.Equal(f.Live, []string{"b", "too…"}) || f.Row != 0 || f.Column != 3 {
		t.Fatalf("got %+v", f)
	}
}
