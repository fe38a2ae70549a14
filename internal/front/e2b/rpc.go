package e2b

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"net/http"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// envd speaks the Connect protocol, and both SDKs use its JSON form. A plain call is a POST. In
// a stream, each message has a byte of flags and its length before it.
const (
	streamType   = "application/connect+json"
	envelopeSize = 5
	endOfStream  = 2
)

// call returns the route of a plain call.
func call[Request any](d *door, method string, answer func(context.Context, *sandbox, Request) (fields, error)) httpkit.Route {
	return d.inside("POST "+method, func(w http.ResponseWriter, r *http.Request, s *sandbox) error {
		var request Request
		if err := httpkit.ReadLooseJSON(r, &request); err != nil {
			return err
		}
		reply, err := answer(r.Context(), s, request)
		if err != nil {
			return err
		} else if reply == nil {
			reply = fields{}
		}
		return httpkit.WriteJSON(w, http.StatusOK, reply)
	})
}

// readEnvelope decodes the one message that a client sends to begin a stream.
func readEnvelope(r *http.Request, request any) error {
	if httpkit.MediaType(r) != streamType {
		return httpkit.Refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s", streamType)
	}
	body, err := httpkit.ReadBody(r)
	if err != nil {
		return err
	}
	if len(body) < envelopeSize || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-envelopeSize {
		return fault.Invalid.Errorf("the body must be one message of the Connect protocol, and not compressed")
	}
	if err := httpkit.AdmitJSON(r, body[envelopeSize:], request); err != nil {
		return err
	}
	if err := json.Unmarshal(body[envelopeSize:], request); err != nil {
		return fault.Invalid.Errorf("the message is not what this call takes: %w", err)
	}
	return nil
}

func envelope(flags byte, message fields) []byte {
	text, _ := json.Marshal(message) // text, bytes, numbers and times
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(text))), text...)
}

var callCodes = map[int]string{
	http.StatusBadRequest: "invalid_argument", http.StatusRequestEntityTooLarge: "invalid_argument", http.StatusUnsupportedMediaType: "invalid_argument",
	http.StatusUnauthorized: "unauthenticated", http.StatusForbidden: "permission_denied", http.StatusNotFound: "not_found",
	http.StatusConflict: "already_exists", http.StatusTooManyRequests: "resource_exhausted", http.StatusGatewayTimeout: "deadline_exceeded",
	http.StatusBadGateway: "unavailable", http.StatusServiceUnavailable: "unavailable",
}

func callFailure(p *httpkit.Problem) fields {
	return fields{"code": cmp.Or(callCodes[failureOf(p).Code], "internal"), "message": p.Detail}
}

func refuseCall(w http.ResponseWriter, p *httpkit.Problem) {
	_ = httpkit.WriteJSON(w, failureOf(p).Code, callFailure(p)) // the client has gone
}

// refuseStream answers with a 200, as the protocol wants: clients read no message from any other.
func refuseStream(w http.ResponseWriter, p *httpkit.Problem) {
	w.Header().Set("Content-Type", streamType)
	_, _ = w.Write(streamFailure(p)) // the client has gone
}

func streamFailure(p *httpkit.Problem) []byte {
	return envelope(endOfStream, fields{"error": callFailure(p)})
}
