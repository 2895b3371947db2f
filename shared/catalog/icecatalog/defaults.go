package icecatalog

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/apache/iceberg-go"

	"sinter/shared/catalog"
)

// hasRoundedDefault reports whether a default may have lost digits: iceberg-go reads every number in one as a float.
func hasRoundedDefault(schema *iceberg.Schema) bool {
	fields, _ := iceberg.IndexByID(schema)
	for _, field := range fields {
		for _, value := range []any{field.InitialDefault, field.WriteDefault} {
			switch value := value.(type) {
			case float64:
				if math.Abs(value) >= 1<<53 {
					return true
				}
			case []any, map[string]any:
				return true
			}
		}
	}
	return false
}

// restoreSchemas puts the schemas of base's metadata file, as they are written there, in the next. sinter never changes one.
func restoreSchemas(ctx context.Context, base *catalog.Table, next []byte) ([]byte, error) {
	data, err := base.Store.Get(ctx, base.MetadataLocation)
	if err != nil {
		return nil, err
	}
	var original io.Reader = bytes.NewReader(data)
	if inflated, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		original = inflated
	}
	var was, is map[string]json.RawMessage
	if err := errors.Join(json.NewDecoder(original).Decode(&was), json.Unmarshal(next, &is)); err != nil {
		return nil, err
	}
	if was["schemas"] != nil {
		is["schemas"] = was["schemas"]
	}
	return json.Marshal(is)
}
