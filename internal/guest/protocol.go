package guest

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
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
	Output    = "output"     // the body continues the stream Name
	LoadFrame = "load_frame" // answered with a path, or with rows as the body
	SaveFrame = "save_frame" // of the stream "frame"; answered with an id
	Install   = "install"    // answered with paths to import from
	Done      = "done"       // the body is the result, as JSON
)

// Message is what a guest sent. It is well formed, and no more than that.
type Message struct {
	Type        string `json:"type"`
	Name        string `json:"name"`
	Format      string `json:"format"`
	Description string `json:"description"`
	SavedAs     string `json:"saved_as"`

	ResultType  *string  `json:"result_type"`
	Error       *Failure `json:"error"`
	ExitCode    *int     `json:"exit_code"`
	OutOfMemory bool     `json:"out_of_memory"`

	Body []byte `json:"-"`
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
}

// NewConn returns a Conn that accepts bodies of up to maxBody bytes, or MaxChunk if that is more.
func NewConn(channel io.ReadWriter, maxBody int) *Conn {
	return &Conn{bufio.NewReader(channel), channel, max(maxBody, MaxChunk)}
}

// Receive reads the next message.
func (c *Conn) Receive() (*Message, error) {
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
	message.Body = make([]byte, bodySize)
	if _, err := io.ReadFull(c.reader, message.Body); err != nil {
		return nil, err
	}
	return &message, nil
}

func (c *Conn) send(header any, body ...[]byte) error {
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	bodySize := 0
	for _, part := range body {
		bodySize += len(part)
	}
	lengths := binary.LittleEndian.AppendUint32(nil, uint32(len(encoded)))
	lengths = binary.LittleEndian.AppendUint32(lengths, uint32(bodySize))
	parts := append(net.Buffers{lengths, encoded}, body...)
	_, err = parts.WriteTo(c.writer)
	return err
}
