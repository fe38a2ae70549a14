package datasource

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A spool writes rows as compressed CSV in which every value is quoted and NULL is a bare N.
type spool struct {
	out  *zstd.Encoder
	file *countingWriter
	// full says whether to take no more rows.
	full func(*spool) error

	rows, bytes int64 // before compression
	longest     int
	pending     []byte
}

const spoolBlock = 128 << 10

type countingWriter struct {
	io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.written += int64(len(p))
	return w.Writer.Write(p)
}

func newSpool(w io.Writer, full func(*spool) error) (s *spool, err error) {
	s = &spool{file: &countingWriter{Writer: w}, full: full}
	s.out, err = zstd.NewWriter(s.file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*spoolBlock))
	return s, err
}

func (s *spool) add(row [][]byte) error {
	start := len(s.pending)
	for i, text := range row {
		if i > 0 {
			s.pending = append(s.pending, ',')
		}
		if text == nil {
			s.pending = append(s.pending, 'N')
			continue
		}
		if bytes.IndexByte(text, '"') >= 0 {
			text = bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))
		}
		s.pending = append(append(append(s.pending, '"'), text...), '"')
	}
	s.pending = append(s.pending, '\n')
	length := len(s.pending) - start
	s.rows, s.bytes, s.longest = s.rows+1, s.bytes+int64(length), max(s.longest, length)
	if err := s.full(s); err != nil || len(s.pending) < spoolBlock {
		return err
	}
	_, err := s.out.Write(s.pending)
	s.pending = s.pending[:0]
	return err
}

func (s *spool) close() error {
	if _, err := s.out.Write(s.pending); err != nil {
		return err
	}
	return s.out.Close()
}
