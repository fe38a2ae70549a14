package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
)

func encode(header, body string) []byte {
	lengths := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	return append(binary.LittleEndian.AppendUint32(lengths, uint32(len(body))), header+body...)
}

func TestReceive(t *testing.T) {
	conn := NewConn(bytes.NewBuffer(encode(`{"type": "done", "error": {"name": "KeyError", "line": 4}}`, "[1]")), 0)
	message, err := conn.Receive()
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(message.Body); err != nil || message.Type != Done || *message.Error.Line != 4 || string(body) != "[1]" {
		t.Errorf("got %+v, %v", message, err)
	}
}

// Whatever a guest sends, the server reads bounded messages and then one clean error.
func FuzzReceive(f *testing.F) {
	f.Add(encode(`{"type": "image"}`, "\x89PNG"))
	f.Add(append(encode(`{"type": "ready"}`, ""), encode(`{"type": "done", "exit_code": 1e99}`, "1")...))
	f.Add(encode(`{"Body": "QUJD"}`, ""))
	f.Add(encode(`[`, ""))
	f.Add([]byte("\xff\xff\xff\xff\x00\x00\x00\x00"))
	f.Add([]byte("\x02\x00\x00\x00\xff\xff\xff\xff{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		conn := NewConn(bytes.NewBuffer(data), 0)
		for total := 0; ; {
			message, err := conn.Receive()
			if err != nil {
				if !errors.Is(err, ErrProtocol) && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatal(err)
				}
				return
			}
			body, _ := io.ReadAll(io.LimitReader(message.Body, 2)) // the rest is skipped
			if total += lengthsSize + len(body); total > len(data) {
				t.Fatalf("%d bytes gave messages of %d", len(data), total)
			}
		}
	})
}
