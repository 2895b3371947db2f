package icecatalog

import (
	"bytes"
	"io"
	"net/http"

	"sinter/shared/limits"
)

// limitedTransport refuses an answer that is larger than a table's metadata may be.
type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(r)
	if err != nil || 0 <= response.ContentLength && response.ContentLength <= limits.Metadata.Most {
		return response, err
	}
	defer response.Body.Close()
	// A chunked or compressed answer has no length. Pieces hold it in no more memory than its size, which a JSON decoder would not.
	var pieces []io.Reader
	for size := max(response.ContentLength, 0); ; {
		if err := limits.Check(limits.Metadata, size); err != nil {
			return nil, err
		}
		piece, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
		if err != nil {
			return nil, err
		}
		if len(piece) == 0 {
			response.Body = io.NopCloser(io.MultiReader(pieces...))
			return response, nil
		}
		pieces, size = append(pieces, bytes.NewReader(piece)), size+int64(len(piece))
	}
}
