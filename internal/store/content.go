package store

import (
	"errors"
	"io"
	"time"
)

// Content is the bytes of an asset, or the HTML of a report. The caller closes it.
type Content struct {
	Name     string
	MimeType string
	Size     int64
	Created  time.Time
	IsReport bool

	object io.ReadSeekCloser
	start  int64 // of the content in the object, which it ends
}

// content takes over r's object.
func (r *record) content() (*Content, error) {
	c := &Content{Size: r.bodySize, Created: r.Created, object: r.object, start: r.bodyStart}
	if r.Report != nil {
		c.Name, c.MimeType, c.IsReport = reportFileName, "text/html; charset=utf-8", true
		c.start += r.Report.codeBytes()
		c.Size -= r.Report.codeBytes()
	} else {
		c.Name, c.MimeType = r.Asset.Name, r.Asset.MimeType
	}
	if _, err := c.Seek(0, io.SeekStart); err != nil {
		r.close()
		return nil, err
	}
	return c, nil
}

func (c *Content) Read(p []byte) (int, error) { return c.object.Read(p) }

// Seek implements io.Seeker. It never reaches what precedes the content.
func (c *Content) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekEnd:
		offset += c.Size
	case io.SeekCurrent:
		position, err := c.object.Seek(0, io.SeekCurrent)
		if err != nil {
			return 0, err
		}
		offset += position - c.start
	}
	if offset < 0 {
		return 0, errors.New("seek to before the start of the content")
	}
	_, err := c.object.Seek(c.start+offset, io.SeekStart)
	return offset, err
}

// Close implements io.Closer.
func (c *Content) Close() error { return c.object.Close() }
