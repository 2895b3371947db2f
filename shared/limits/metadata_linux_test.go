package limits_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/catalog"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/limits"
)

// metadataCap is twice the limit, which an answer of unknown length reaches before it is refused.
const metadataCap = 1 << 30

var spaces = bytes.Repeat([]byte(" "), 1<<20)

// gzipped returns a file that inflates to 4 GiB of spaces.
func gzipped() []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	must(w.Write(spaces))
	must(0, w.Close())
	return bytes.Repeat(member.Bytes(), 4096)
}

func requireNotLoaded(t *testing.T, config icecatalog.Config) {
	_, err := must(icecatalog.Open(t.Context(), config)).Load(t.Context(), "db.orders")
	requireRefused(t, limits.Metadata, err)
	require.ErrorIs(t, err, catalog.ErrUnreadable, "or it would hold up the clean-up of other tables")
}

func TestAMetadataFilePastTheLimitIsNotParsed(t *testing.T) {
	for name, write := range map[string]func(path string) error{
		"1.metadata.json":    func(path string) error { return os.Truncate(path, limits.Metadata.Most+1) },
		"1.gz.metadata.json": func(path string) error { return os.WriteFile(path, gzipped(), 0o600) },
		"1.zstd.metadata.json": func(path string) error {
			return os.WriteFile(path, bytes.Repeat(must(zstd.NewWriter(nil)).EncodeAll(spaces, nil), 4096), 0o600)
		},
	} {
		cappedAt(t, name, metadataCap, func(t *testing.T) {
			lake, path := must(sample.OpenLake(t.TempDir(), nil)), filepath.Join(t.TempDir(), name)
			must(lake.Create(t.Context(), "db.orders", nil, nil))
			require.NoError(t, os.WriteFile(path, nil, 0o600))
			require.NoError(t, write(path))
			require.NoError(t, lake.Repoint(t.Context(), "db.orders", path))
			requireNotLoaded(t, lake.Config)
		})
	}
}

func TestARESTAnswerPastTheLimitIsNotParsed(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"announced": func(w http.ResponseWriter) { w.Header().Set("Content-Length", "4000000000") },
		"endless": func(w http.ResponseWriter) {
			for err := error(nil); err == nil; {
				_, err = w.Write(spaces)
			}
		},
		"gzipped": func(w http.ResponseWriter) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(gzipped())
		},
	} {
		cappedAt(t, name, metadataCap, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/config") {
					_, _ = io.WriteString(w, `{"defaults": {}, "overrides": {}}`)
				} else {
					answer(w)
				}
			}))
			defer server.Close()
			requireNotLoaded(t, icecatalog.Config{URI: server.URL, Name: "default"})
		})
	}
}
