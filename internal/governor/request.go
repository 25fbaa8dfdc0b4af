package governor

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

const (
	// largestRequest is twice what the API takes, so that the API's own refusal is the one that is seen.
	largestRequest   = 64 << 20
	longestModelName = 200
)

// readBody keeps the body so that it can be sent again, and notes what the pacer needs.
func (x *exchange) readBody(w http.ResponseWriter, r *http.Request) error {
	var err error
	if r.ContentLength > largestRequest {
		err = &http.MaxBytesError{Limit: largestRequest}
	} else if r.ContentLength >= 0 {
		x.body.data = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, x.body.data)
	} else {
		x.body.data, err = io.ReadAll(http.MaxBytesReader(w, r.Body, largestRequest))
	}
	if err != nil {
		return fmt.Errorf("comeback's governor could not read the request, which may have up to %d MB: %w", largestRequest>>20, err)
	}
	x.request = describe(x.body.data)
	return nil
}

func describe(body []byte) request {
	model := gjson.GetBytes(body, "model").Str
	return request{
		model:     strings.ToValidUTF8(model[:min(len(model), longestModelName)], ""),
		size:      len(body),
		usesCache: bytes.Contains(body, []byte(`"cache_control"`)),
	}
}

// heldBody is a request's body. net/http keeps a request for as long as its reply streams, so the
// bytes sit behind this, where they can be dropped as soon as no resend can follow.
type heldBody struct {
	mu   sync.Mutex
	data []byte
}

func (b *heldBody) open() (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &bodyReader{rest: b.data}, nil
}

func (b *heldBody) drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = nil
}

// bodyReader is a bytes.Reader that lets go of its bytes at the end.
type bodyReader struct{ rest []byte }

func (r *bodyReader) Read(p []byte) (int, error) {
	n := copy(p, r.rest)
	if r.rest = r.rest[n:]; len(r.rest) == 0 {
		r.rest = nil
		return n, io.EOF
	}
	return n, nil
}

func (*bodyReader) Close() error { return nil }
