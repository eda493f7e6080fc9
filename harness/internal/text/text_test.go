package text

import (
	"slices"
	"testing"
)

func TestSafe(t *testing.T) {
	for in, want := range map[string]string{
		"plain é\n\ttext": "plain é\n\ttext", "\x1b]0;title\a": "␛]0;title␇", "a\r\nb\rc": "a\nbc",
		"\u009b2J": "\uFFFD2J", "a\u202eb": "a\uFFFDb", "\x9b": "\uFFFD",
	} {
		if got := Safe(in); got != want {
			t.Errorf("Safe(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Line(" a\n\tb "); got != "a b" {
		t.Errorf("Line gives %q", got)
	}
}

func TestCutSplitsNoCharacter(t *testing.T) {
	for n, want := range []string{"…", "a…", "a…", "aé…", "aéb"} {
		if got := Cut("aéb", n); got != want {
			t.Errorf("Cut at %d = %q, want %q", n, got, want)
		}
	}
}

func TestNear(t *testing.T) {
	words := []string{"doctor", "demo", "run", "permissions", "Permission"}
	for typed, want := range map[string][]string{
		"doctr": {"doctor"}, "dmeo": {"demo"}, "permissiom": {"Permission", "permissions"}, "hello": nil,
	} {
		if got := Near(typed, words); !slices.Equal(got, want) {
			t.Errorf("Near(%q) = %v, want %v", typed, got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	if got, err := Decode([]byte("\uFEFFé")); got != "é" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"\xff\xfeh\x00", "h\x00i\x00", "caf\xe9"} {
		if _, err := Decode([]byte(bad)); err == nil {
			t.Errorf("%q passes for UTF-8", bad)
		}
	}
}
