// Package markdown makes a model's Markdown safe to render. Text in the data can
// steer a model, and a remote image's URL would carry that data out unseen.
package markdown

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	renderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// maxPasses bounds the work on text that was built so that each removal reveals more.
const maxPasses = 8

// Clean removes raw HTML, links that run code, and images. An image stays, with
// a new URL, if resolve has one for its destination. All else, code included,
// is left as it was written.
func Clean(source string, resolve func(destination string) (url string)) string {
	c := cleaner{resolve: resolve, trusted: map[string]bool{}}
	for range maxPasses {
		// This comes first, since an indent makes code of what is HTML without it.
		source = strings.TrimSpace(source)
		edits := c.findEdits([]byte(source))
		if len(edits) == 0 {
			return source
		}
		source = apply(source, edits)
	}
	return ""
}

type cleaner struct {
	resolve func(string) string
	trusted map[string]bool // the URLs that resolve gave
}

// edit replaces source[start:stop].
type edit struct {
	start, stop int
	text        string
}

func (c cleaner) findEdits(source []byte) []edit {
	document, ends := parse(source)
	var edits []edit
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walker never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		change, needed := c.editOf(node, source, ends[node])
		if !needed {
			return ast.WalkContinue, nil
		}
		edits = append(edits, change)
		return ast.WalkSkipChildren, nil
	})
	return edits
}

func (c cleaner) editOf(node ast.Node, source []byte, end int) (change edit, needed bool) {
	switch node := node.(type) {
	case *ast.RawHTML:
		first, last := node.Segments.At(0), node.Segments.At(node.Segments.Len()-1)
		if bytes.HasPrefix(first.Value(source), []byte("<br")) {
			return edit{first.Start, last.Stop, " "}, true
		}
		return edit{first.Start, last.Stop, ""}, true
	case *ast.HTMLBlock:
		start, stop := node.Lines().At(0).Start, node.Lines().At(node.Lines().Len()-1).Stop
		stop = max(stop, node.ClosureLine.Stop)
		return edit{start, stop, textOfHTML(source[start:stop])}, true
	case *ast.Image:
		if c.trusted[string(node.Destination)] {
			return edit{}, false
		}
		url := c.resolve(string(node.Destination))
		if url == "" {
			return edit{node.Pos(), end, ""}, true
		}
		c.trusted[url] = true
		return edit{node.Pos(), end, "![" + label(node, source) + "](" + url + ")"}, true
	case *ast.Link:
		return edit{node.Pos(), end, label(node, source)}, runsCode(node.Destination)
	case *ast.AutoLink:
		return edit{node.Pos(), node.Pos() + len(node.Label(source)) + len("<>"), ""}, runsCode(node.URL(source))
	}
	return edit{}, false
}

// runsCode reads a URL as a browser would, which ignores case and control characters.
func runsCode(url []byte) bool {
	visible := strings.Map(func(r rune) rune {
		if r <= ' ' {
			return -1
		}
		return r
	}, html.UnescapeString(string(util.UnescapePunctuations(url))))
	return renderer.IsDangerousURL([]byte(strings.ToLower(visible)))
}

// label returns the plain text of a link or an image.
func label(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var words strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words.WriteString(label(child, source))
	}
	return words.String()
}

// textOfHTML keeps what a reader would have seen of a block.
func textOfHTML(block []byte) string {
	var words strings.Builder
	hidden := false
	for tokens := html.NewTokenizer(bytes.NewReader(block)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			words.WriteString(strings.ReplaceAll(token.Data, "<", "&lt;"))
		}
		hidden = token.Type == html.StartTagToken && (token.Data == "script" || token.Data == "style")
	}
	return words.String()
}

func apply(source string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var result strings.Builder
	at := 0
	for _, change := range edits {
		result.WriteString(source[at:max(at, change.start)] + change.text)
		at = max(at, change.start, change.stop)
	}
	return result.String() + source[at:]
}

// parse reads CommonMark with tables, whose cells can split what would
// otherwise be a code span. It also returns where each link and image ends.
func parse(source []byte) (ast.Node, map[ast.Node]int) {
	links := linkEnds{parser.NewLinkParser(), map[ast.Node]int{}}
	inline := parser.DefaultInlineParsers()
	for i := range inline {
		if inline[i].Value == links.InlineParser {
			inline[i].Value = links
		}
	}
	const afterLinkReferences = 200
	tables := util.Prioritized(extension.NewTableParagraphTransformer(), afterLinkReferences)
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(inline...),
		parser.WithParagraphTransformers(append(parser.DefaultParagraphTransformers(), tables)...),
	).Parse(text.NewReader(source)), links.ends
}

// linkEnds notes what the syntax tree doesn't.
type linkEnds struct {
	parser.InlineParser
	ends map[ast.Node]int
}

func (l linkEnds) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, before := block.Position()
	node := l.InlineParser.Parse(parent, block, pc)
	_, after := block.Position()
	l.ends[node] = max(after.Start, before.Start+1)
	return node
}

func (l linkEnds) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := l.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}
