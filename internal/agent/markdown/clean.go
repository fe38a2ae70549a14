// Package markdown makes a model's Markdown safe to render. Text in the data can
// steer a model, and a remote image's URL would carry that data out unseen.
package markdown

import (
	"cmp"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	renderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxPasses bounds the work on text that was built so that each edit reveals more.
const maxPasses = 8

var (
	lineBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^<br\s*/?>$`) })
	// spacedDestination is the end of [Download](Q1 sales.xlsx), which is no link in CommonMark.
	spacedDestination = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\]\([^()<>"\n]+ [^()<>"\n]+\)`) })
)

// Target is a chart or a file of the answer's own.
type Target struct {
	// URL is empty if there is no such thing.
	URL   string
	Image bool
}

// Clean escapes raw HTML, so that it reads as the text that it is. An image or a
// link gets a new URL if resolve has one for its destination. Other images, and
// links that run code or lead nowhere, are reduced to their text. All else, code
// included, is left as it was written.
func Clean(source string, resolve func(destination string, image bool) Target) string {
	c := cleaner{resolve: resolve, trusted: map[string]Target{}}
	source = spacedDestination().ReplaceAllStringFunc(source, func(match string) string {
		if destination := match[len("](") : len(match)-len(")")]; resolve(destination, false).URL != "" {
			return "](<" + destination + ">)"
		}
		return match
	})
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
	resolve func(string, bool) Target
	trusted map[string]Target // by the URLs that resolve gave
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
		if entering {
			edits = append(edits, c.editsOf(node, source, ends[node])...)
		}
		return ast.WalkContinue, nil
	})
	return edits
}

func (c cleaner) editsOf(node ast.Node, source []byte, end text.Segment) (edits []edit) {
	switch node := node.(type) {
	case *ast.RawHTML:
		start, stop := node.Segments.At(0).Start, node.Segments.At(node.Segments.Len()-1).Stop
		if lineBreak().Match(source[start:stop]) && node.Parent().Kind() == table.KindTableCell {
			return []edit{{start, stop, " "}} // a cell has no other way to break a line
		}
		return []edit{{start, stop, strings.ReplaceAll(string(source[start:stop]), "<", lessThan)}}
	case *ast.HTMLBlock:
		// Once no line begins with a tag, the next pass finds the other tags, and spares code.
		for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
			if rest := strings.TrimLeft(string(source[line.Start:line.Stop]), " \t"); strings.HasPrefix(rest, "<") {
				edits = append(edits, escapeAt(line.Stop-len(rest)))
			}
		}
	case *ast.Image:
		return c.editLink(text.NewSegment(node.Pos(), node.Pos()+len("![")), end, node.Destination, true)
	case *ast.Link:
		return c.editLink(text.NewSegment(node.Pos(), node.Pos()+len("[")), end, node.Destination, false)
	case *ast.AutoLink:
		if runsCode(node.URL(source)) {
			return []edit{escapeAt(node.Pos())}
		}
	}
	return edits
}

// lessThan is an entity, since not every renderer honours a backslash before a tag.
const lessThan = "&lt;"

func escapeAt(position int) edit { return edit{position, position + len("<"), lessThan} }

// editLink changes what stands before and after the text of a link or an image.
func (c cleaner) editLink(before, after text.Segment, destination []byte, image bool) []edit {
	around := func(opening, closing string) []edit {
		return []edit{{before.Start, before.Stop, opening}, {after.Start, after.Stop, closing}}
	}
	if target, ok := c.trusted[string(destination)]; ok && (target.Image || !image) {
		return nil
	}
	plain := string(util.UnescapePunctuations(destination))
	if target := c.resolve(plain, image); target.URL != "" {
		address := strings.NewReplacer("(", "%28", ")", "%29", " ", "%20").Replace(target.URL)
		c.trusted[address] = target
		if image && target.Image {
			return around("![", "]("+address+")")
		}
		return around("[", "]("+address+")")
	}
	switch {
	case image, runsCode(destination):
		return around("", "")
	case IsLocal(plain):
		return around("", " ("+string(destination)+")")
	}
	return nil
}

// IsLocal reports whether a destination names a file, which a reader can't reach by that name.
func IsLocal(destination string) bool {
	address, err := url.Parse(destination)
	if err != nil {
		return !strings.Contains(destination, "//") // such as "up 5%.png"
	}
	return slices.Contains([]string{"sandbox", "attachment", "file"}, address.Scheme) ||
		address.Scheme == "" && address.Host == "" && address.Path != ""
}

// runsCode reads a URL as a browser would, which ignores case and control characters.
func runsCode(address []byte) bool {
	visible := strings.Map(func(r rune) rune {
		if r <= ' ' {
			return -1
		}
		return r
	}, html.UnescapeString(string(util.UnescapePunctuations(address))))
	return renderer.IsDangerousURL([]byte(strings.ToLower(visible)))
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
// otherwise be a code span. It also returns what follows the text of each link and image.
func parse(source []byte) (ast.Node, map[ast.Node]text.Segment) {
	links := linkEnds{parser.NewLinkParser(), map[ast.Node]text.Segment{}}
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
	ends map[ast.Node]text.Segment
}

func (l linkEnds) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, before := block.Position()
	node := l.InlineParser.Parse(parent, block, pc)
	_, after := block.Position()
	l.ends[node] = text.NewSegment(before.Start, max(after.Start, before.Start+1))
	return node
}

func (l linkEnds) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := l.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}
