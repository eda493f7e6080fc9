package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/harness/harness/harness/internal/tui/style"
)

// inlineParser knows no HTML, so that <T> stays text. goldmark's extension package
// is left out, since its init would slow every command.
var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3), util.Prioritized(parser.NewEmphasisParser(), 4),
			util.Prioritized(strike{}, 5),
		),
	)
})

// inline styles one line. Entities stay as written: decoded, &#27; would be an escape.
func inline(line string) string {
	if !strings.ContainsAny(line, "`*_[<~\\") {
		return line
	}
	source := []byte(line)
	return children(inlineParser().Parse(text.NewReader(source)), source)
}

func children(parent ast.Node, source []byte) string {
	var b strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b.WriteString(render(node, source))
	}
	return b.String()
}

func render(node ast.Node, source []byte) string {
	inner := children(node, source)
	switch node := node.(type) {
	case *ast.Text:
		if node.IsRaw() {
			return string(node.Value(source))
		}
		return string(util.UnescapePunctuations(node.Value(source)))
	case *ast.CodeSpan:
		return style.Cyan.Of(inner)
	case *ast.Emphasis:
		return [...]style.Style{struck: style.Strike, 1: style.Italic, 2: style.Bold}[node.Level].Of(inner)
	case *ast.AutoLink:
		return style.Underline.Of(string(node.Label(source)))
	case *ast.Link:
		return link(inner, string(node.Destination))
	case *ast.Image:
		return link(inner, string(node.Destination))
	}
	return inner
}

// link always shows where it leads.
func link(label, target string) string {
	if label == "" || label == target {
		return style.Underline.Of(target)
	}
	return style.Underline.Of(label) + style.Dim.Of(" ("+target+")")
}

// struck is the level of emphasis that stands for ~~text~~.
const struck = 0

type strike struct{}

func (strike) Trigger() []byte                           { return []byte{'~'} }
func (strike) IsDelimiter(b byte) bool                   { return b == '~' }
func (strike) CanOpenCloser(a, b *parser.Delimiter) bool { return a.Char == b.Char }
func (strike) OnMatch(int) ast.Node                      { return ast.NewEmphasis(struck) }

func (s strike) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	node := parser.ScanDelimiter(line, block.PrecendingCharacter(), 2, s)
	if node == nil {
		return nil
	}
	node.Segment = segment.WithStop(segment.Start + node.OriginalLength)
	block.Advance(node.OriginalLength)
	pc.PushDelimiter(node)
	return node
}
