package markdown

import (
	"strings"

	"github.com/harness/harness/harness/internal/tui/style"
)

// keywords are those that the common languages share, or that are rare as names in the others.
const keywords = " async await break case catch class const continue def defer do done elif else enum esac except export" +
	" extends fi finally fn for from func function go if impl import in interface let match mut new package private pub public" +
	" raise range return select static struct switch then throw trait try type use var void while with yield "

const literals = " true false nil null True False None "

// highlight colours one line of code by what languages have in common. A real
// lexer library would add more to every start than the rest of the program.
func highlight(line, language string) string {
	var comment string
	switch language {
	case "diff", "patch":
		return diffLine(line)
	case "go", "js", "javascript", "jsx", "ts", "typescript", "tsx", "json", "jsonc", "c", "cpp", "c++", "cs", "csharp",
		"java", "kotlin", "swift", "rust", "rs", "php", "scala", "zig":
		comment = "//"
	case "py", "python", "sh", "bash", "zsh", "shell", "ruby", "rb", "yaml", "yml", "toml":
		comment = "#"
	default:
		return line
	}
	var b strings.Builder
	for at := 0; at < len(line); {
		rest := line[at:]
		if strings.HasPrefix(rest, comment) && (at == 0 || line[at-1] == ' ') {
			return b.String() + style.Dim.Of(rest)
		}
		token, shown := firstToken(rest)
		b.WriteString(shown)
		at += len(token)
	}
	return b.String()
}

func firstToken(s string) (token, shown string) {
	if strings.ContainsAny(s[:1], "\"'`") {
		for i := 1; i < len(s); i++ {
			switch s[i] {
			case '\\':
				i++
			case s[0]:
				return s[:i+1], style.Green.Of(s[:i+1])
			}
		}
	}
	token = s[:len(s)-len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r >= 0x80 || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	}))]
	switch {
	case token == "":
		return s[:1], s[:1]
	case token[0] <= '9' || strings.Contains(literals, " "+token+" "):
		return token, style.Yellow.Of(token)
	case strings.Contains(keywords, " "+token+" "):
		return token, style.Magenta.Of(token)
	}
	return token, token
}

func diffLine(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return style.Green.Of(line)
	case strings.HasPrefix(line, "-"):
		return style.Red.Of(line)
	case strings.HasPrefix(line, "@@"):
		return style.Dim.Of(line)
	}
	return line
}
