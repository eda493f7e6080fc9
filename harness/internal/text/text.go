// Package text prepares strings for people.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe makes s harmless in a terminal. Newlines and tabs stay, carriage returns
// go, and other control characters, which include those that reorder a line,
// become visible.
func Safe(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return '␀' + r // the Control Pictures block has the same order
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, s)
}

// Line is Safe for text that must stay on one line.
func Line(s string) string { return strings.Join(strings.Fields(Safe(s)), " ") }

// Prefix returns at most n bytes from the start of s, splitting no character.
func Prefix(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Cut is Prefix, with an ellipsis if anything was left out.
func Cut(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Prefix(s, n) + "…"
}

// Excerpt returns the start of s as one line of about n bytes, however long s is.
func Excerpt(s string, n int) string { return Cut(Line(Prefix(s, 8*n)), n) }

// Count returns "1 server" or "2 servers".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
