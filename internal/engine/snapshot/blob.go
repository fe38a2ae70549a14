package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"glovebox/internal/store"
)

// A piece of content below this size shares a chunk with others, since each chunk costs a write of its own.
const smallPiece = 64 << 10

// Blob is content, as pieces of chunks.
type Blob []*Piece

// Piece is a range of one chunk.
type Piece struct {
	Chunk  string `json:"chunk"`
	Offset int    `json:"offset,omitempty"`
	Size   int    `json:"size"`
}

// Size returns the length of the content.
func (b Blob) Size() (size int64) {
	for _, piece := range b {
		size += int64(piece.Size)
	}
	return size
}

// AddChunks adds the names of the chunks that b refers to.
func (b Blob) AddChunks(names map[string]bool) {
	for _, piece := range b {
		names[piece.Chunk] = true
	}
}

// Writer cuts blobs into chunks, one blob after another. They are whole once it is closed.
type Writer struct {
	chunks   *store.Chunks
	blob     *Blob
	buffer   []byte   // the end of the current blob
	pack     []byte   // small pieces that will be one chunk
	packed   []*Piece // which have yet to learn its name
	names    map[string]bool
	distinct int64
	err      error
}

// NewWriter returns a Writer that adds to chunks.
func NewWriter(chunks *store.Chunks) *Writer {
	return &Writer{chunks: chunks, names: map[string]bool{}}
}

// Distinct returns the size of the chunks so far. Content that is repeated counts once.
func (w *Writer) Distinct() int64 { return w.distinct }

func (w *Writer) add(content []byte) (name string) {
	if name, w.err = w.chunks.Add(content); !w.names[name] {
		w.names[name], w.distinct = true, w.distinct+int64(len(content))
	}
	return name
}

// Begin ends the current blob, and starts the next.
func (w *Writer) Begin() *Blob {
	w.cut()
	w.blob = new(Blob)
	return w.blob
}

// ReadFrom adds all of r to the current blob.
func (w *Writer) ReadFrom(r io.Reader) (total int64, err error) {
	for err == nil && w.err == nil {
		w.buffer = slices.Grow(w.buffer, min(smallPiece, store.MaxChunk-len(w.buffer)))
		var n int
		n, err = r.Read(w.buffer[len(w.buffer):min(cap(w.buffer), store.MaxChunk)])
		if w.buffer, total = w.buffer[:len(w.buffer)+n], total+int64(n); len(w.buffer) == store.MaxChunk {
			w.cut()
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return total, cmp.Or(w.err, err)
}

// cut makes the buffer a piece of the current blob.
func (w *Writer) cut() {
	if len(w.buffer) == 0 || w.err != nil {
		return
	}
	piece := &Piece{Size: len(w.buffer)}
	*w.blob = append(*w.blob, piece)
	if piece.Size >= smallPiece {
		piece.Chunk = w.add(w.buffer)
	} else {
		piece.Offset = len(w.pack)
		w.pack, w.packed = append(w.pack, w.buffer...), append(w.packed, piece)
	}
	if w.buffer = w.buffer[:0]; len(w.pack) > store.MaxChunk-smallPiece {
		w.endPack()
	}
}

func (w *Writer) endPack() {
	if len(w.pack) == 0 || w.err != nil {
		return
	}
	name := w.add(w.pack)
	for _, piece := range w.packed {
		piece.Chunk = name
	}
	w.pack, w.packed = w.pack[:0], nil
}

// Close completes the blobs, and returns the first error of all their writes.
func (w *Writer) Close() error {
	w.cut()
	w.endPack()
	return w.err
}

// Reader reads blobs. It keeps two chunks: as a rule the pack of small pieces, and a large one.
type Reader struct {
	ctx          context.Context
	chunks       *store.Chunks
	small, large cachedChunk
}

type cachedChunk struct {
	name    string
	content []byte
}

// NewReader returns a Reader of chunks.
func NewReader(ctx context.Context, chunks *store.Chunks) *Reader {
	return &Reader{ctx: ctx, chunks: chunks}
}

// From returns the content from offset to the end of its piece. It is good until the next call.
func (r *Reader) From(blob Blob, offset int64) ([]byte, error) {
	for _, piece := range blob {
		if offset >= int64(piece.Size) {
			offset -= int64(piece.Size)
			continue
		}
		cache := &r.large
		if piece.Size < smallPiece {
			cache = &r.small
		}
		if cache.name == "" || cache.name != piece.Chunk {
			cache.name = ""
			content, err := r.chunks.Read(r.ctx, piece.Chunk, cache.content)
			if err != nil {
				return nil, err
			}
			*cache = cachedChunk{piece.Chunk, content}
		}
		if offset < 0 || piece.Offset < 0 || piece.Size > len(cache.content)-piece.Offset {
			return nil, store.ErrDamagedChunk
		}
		return cache.content[piece.Offset+int(offset) : piece.Offset+piece.Size], nil
	}
	return nil, io.EOF
}

// Open returns a stream of blob.
func (r *Reader) Open(blob Blob) io.Reader { return &stream{r, blob, 0} }

type stream struct {
	reader *Reader
	blob   Blob
	offset int64
}

func (s *stream) Read(p []byte) (int, error) {
	content, err := s.reader.From(s.blob, s.offset)
	n := copy(p, content)
	s.offset += int64(n)
	return n, err
}
