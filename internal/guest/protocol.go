package guest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"glovebox/internal/toolchain"
)

// A message is two little-endian 32-bit lengths, a JSON header and a body.
const (
	lengthsSize   = 8
	maxHeaderSize = 1 << 20
	// MaxChunk is the largest body of an output message.
	MaxChunk = 4 << 20
)

// The types of message that a guest sends.
const (
	Ready     = "ready"      // it has started, or has warmed up
	Image     = "image"      // the body is a PNG
	Display   = "display"    // the body is a JSON object, from MIME type to value
	Output    = "output"     // the body continues the stream Name
	Flush     = "flush"      // answered once all that came before it has been passed on
	LoadFrame = "load_frame" // answered with a path, or with rows as the body
	SaveFrame = "save_frame" // of the stream "frame"; answered with an id
	Install   = "install"    // answered with paths to import from
	Working   = "working"    // on the variable Name, which is to blame if it dies now
	LoadPart  = "load_part"  // of a snapshot; answered with the next piece of the part Name
	CallTools = "call_tools" // the body is [{name, arguments}]; answered with [{value} or {error}]
	Done      = "done"       // the body is the result, as JSON
)

// Message is what a guest sent. It is well formed, and no more than that.
type Message struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	Format      string `json:"format"`
	Description string `json:"description"`
	Offset      int64  `json:"offset"`
	SavedAs     string `json:"saved_as"`

	Ecosystem toolchain.Ecosystem `json:"ecosystem"` // of an install, if not the language's own
	HasImage  bool                `json:"has_image"` // the display's picture is the next message
	IsResult  bool                `json:"is_result"` // the display or image shows the run's result

	ResultType  string   `json:"result_type"`
	Error       *Failure `json:"error"`
	ExitCode    int      `json:"exit_code"`
	OutOfMemory bool     `json:"out_of_memory"`

	// Body is still in the channel, and can be read until the next message is.
	Body *io.LimitedReader `json:"-"`
}

// Failure is an exception that ended a run or a task.
type Failure struct {
	Name      string `json:"name"`
	Message   string `json:"message"`
	Line      *int   `json:"line"`
	Traceback string `json:"traceback"`
	Hint      string `json:"hint"`
	Denied    string `json:"denied"`
}

// ErrProtocol is wrapped by the errors for what a guest should not have sent.
var ErrProtocol = errors.New("the sandbox broke the protocol")

// Violation returns an ErrProtocol.
func Violation(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrProtocol, fmt.Sprintf(format, args...))
}

// Conn is the server's end of a guest's channel.
type Conn struct {
	reader  *bufio.Reader
	writer  io.Writer
	maxBody int
	body    io.LimitedReader // what is left of the last message
}

// NewConn returns a Conn that accepts bodies of up to maxBody bytes, or MaxChunk if that is more.
func NewConn(channel io.ReadWriter, maxBody int) *Conn {
	return &Conn{reader: bufio.NewReader(channel), writer: channel, maxBody: max(maxBody, MaxChunk)}
}

// Like returns a Conn with the same limit, on another channel.
func (c *Conn) Like(channel io.ReadWriter) *Conn { return NewConn(channel, c.maxBody) }

// SkipBody drops what is left of the last message. It fails if the guest didn't send it all.
func (c *Conn) SkipBody() error {
	n, err := c.reader.Discard(int(c.body.N))
	c.body.N -= int64(n)
	return err
}

// Receive reads the header of the next message.
func (c *Conn) Receive() (*Message, error) {
	if err := c.SkipBody(); err != nil {
		return nil, err
	}
	var lengths [lengthsSize]byte
	if _, err := io.ReadFull(c.reader, lengths[:]); err != nil {
		return nil, err
	}
	headerSize, bodySize := int(binary.LittleEndian.Uint32(lengths[:])), int(binary.LittleEndian.Uint32(lengths[4:]))
	if headerSize > maxHeaderSize || bodySize > c.maxBody {
		return nil, Violation("a message is too long")
	}
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(c.reader, header); err != nil {
		return nil, err
	}
	var message Message
	if err := json.Unmarshal(header, &message); err != nil {
		return nil, Violation("a message has a malformed header")
	}
	c.body = io.LimitedReader{R: c.reader, N: int64(bodySize)}
	message.Body = &c.body
	return &message, nil
}

// send writes a small message in one call, so that the guest wakes once.
func (c *Conn) send(header any, body Body) error {
	const small = 64 << 10
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	if body == nil {
		body = &bytes.Reader{}
	}
	start := lengthsSize + len(encoded)
	head := make([]byte, start+int(min(body.Size(), small)))
	binary.LittleEndian.PutUint32(head, uint32(len(encoded)))
	binary.LittleEndian.PutUint32(head[4:], uint32(body.Size()))
	copy(head[lengthsSize:], encoded)
	if _, err := io.ReadFull(body, head[start:]); err != nil {
		return err
	}
	if _, err := c.writer.Write(head); err != nil || body.Size() <= small {
		return err
	}
	_, err = io.Copy(c.writer, body)
	return err
}
