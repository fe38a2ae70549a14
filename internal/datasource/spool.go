package datasource

import (
	"bufio"
	"bytes"
	"io"
)

// A spool writes rows as CSV in which every value is quoted and NULL is a bare N.
type spool struct {
	out               *bufio.Writer
	maxRows, maxBytes int64 // no limit on rows if zero
	rows, bytes       int64
	longest           int
	line              []byte
}

func newSpool(w io.Writer, maxRows, maxBytes int64) *spool {
	return &spool{out: bufio.NewWriterSize(w, 256<<10), maxRows: maxRows, maxBytes: maxBytes}
}

func (s *spool) add(row [][]byte) error {
	s.line = s.line[:0]
	for i, text := range row {
		if i > 0 {
			s.line = append(s.line, ',')
		}
		if text == nil {
			s.line = append(s.line, 'N')
			continue
		}
		s.line = append(s.line, '"')
		for piece := range bytes.SplitAfterSeq(text, []byte{'"'}) {
			if s.line = append(s.line, piece...); bytes.HasSuffix(piece, []byte{'"'}) {
				s.line = append(s.line, '"')
			}
		}
		s.line = append(s.line, '"')
	}
	s.line = append(s.line, '\n')
	s.rows, s.bytes, s.longest = s.rows+1, s.bytes+int64(len(s.line)), max(s.longest, len(s.line))
	switch {
	case s.maxRows > 0 && s.rows > s.maxRows:
		return errTooManyRows
	case s.bytes > s.maxBytes:
		return errTooManyBytes
	}
	_, err := s.out.Write(s.line)
	return err
}
