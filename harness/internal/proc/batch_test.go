package proc

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestIsBatch(t *testing.T) {
	for path, want := range map[string]bool{`C:\npx.cmd`: true, `C:\a.BAT`: true, `C:\a.cmd. .`: true, `C:\a.cmd\node.exe`: false} {
		if isBatch(path) != want {
			t.Errorf("isBatch(%q) = %v", path, !want)
		}
	}
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\Program Files (x86)\npx.cmd`, []string{"-y", "@a/b", "https://h/?a=1&b=2", "", `C:\my dir\`})
	want := `cmd.exe /d /v:off /s /c ""C:\Program Files (x86)\npx.cmd" -y @a/b "https://h/?a=1&b=2" "" "C:\my dir\\""`
	if err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	for _, arg := range []string{"secret\nb", "secret\r", `secret"&calc`, "%secret%", "!secret!", "secret\x1a", strings.Repeat("secret", 1500)} {
		if _, err := batchLine("a.cmd", []string{arg}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.20q: got %v, want a refusal that does not repeat it", arg, err)
		}
	}
	if _, err := batchLine(`C:\100%\a.cmd`, nil); err == nil {
		t.Error("a path with a percent sign was accepted")
	}
}

// Whatever is accepted must be inert to cmd.exe, and split into the same words.
func TestBatchLineNeitherCutsNorInjects(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("aa\\\\ \t&|<>^(),;=é\"%!\n")
	accepted := 0
	for range 5000 {
		words := []string{`C:\a b\x.cmd`}
		for range random.IntN(4) {
			var word []rune
			for range random.IntN(5) {
				word = append(word, alphabet[random.IntN(len(alphabet))])
			}
			words = append(words, string(word))
		}
		line, err := batchLine(words[0], words[1:])
		if err != nil {
			continue
		}
		accepted++
		inner := line[strings.IndexByte(line, '"')+1 : len(line)-1]
		if got := splitArgv(inner); liveToCmd(inner) || !slices.Equal(got, words) {
			t.Fatalf("%q became %s, which splits into %q", words, inner, got)
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d lines were accepted", accepted)
	}
}

// liveToCmd models cmd.exe, for which every quote toggles and a backslash means nothing.
func liveToCmd(line string) bool {
	parts := strings.Split(line, `"`)
	for i, part := range parts {
		if strings.ContainsAny(part, "%!\r\n") || i%2 == 0 && strings.ContainsAny(part, "&|<>^(),;=") {
			return true
		}
	}
	return len(parts)%2 == 0
}

// splitArgv models CommandLineToArgvW.
func splitArgv(line string) (words []string) {
	word, slashes, quoted := "", 0, false
	for _, r := range line + " " {
		switch {
		case r == '\\':
			slashes++
			continue
		case r == '"':
			word += strings.Repeat(`\`, slashes/2) + strings.Repeat(`"`, slashes%2)
			quoted = quoted != (slashes%2 == 0)
		case (r == ' ' || r == '\t') && !quoted:
			words, word = append(words, word+strings.Repeat(`\`, slashes)), ""
		default:
			word += strings.Repeat(`\`, slashes) + string(r)
		}
		slashes = 0
	}
	return words
}
