package icecatalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"sync/atomic"

	"sinter/shared/catalog"

	"github.com/apache/iceberg-go/table"
)

// mostRemembered bounds the metadata file whose parsed form, some times larger, stays in memory.
const mostRemembered = 32 << 20

var errParsedBefore = errors.New("this metadata was parsed before")

// parsed is a metadata file. What iceberg-go makes of one cannot be changed, so it can be shared.
type parsed struct {
	location string
	sum      [sha256.Size]byte
	metadata table.Metadata
	derived  *catalog.Derived
}

// parseOnce spares one load the parsing, which is most of its cost, if its file has the very bytes of the last one's.
// The pointer and the file are still read every time.
type parseOnce struct {
	last *atomic.Pointer[parsed]
	// read is the file of this load, unless it is too large to remember.
	read *parsed
}

type parseOnceKey struct{}

func (p *parseOnce) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, parseOnceKey{}, p)
}

// interceptParsing fails if the load that ctx belongs to need not parse this file.
func interceptParsing(ctx context.Context, location string, data []byte) error {
	p, ok := ctx.Value(parseOnceKey{}).(*parseOnce)
	if !ok {
		return nil
	}
	size := len(data)
	if bytes.HasPrefix(data, gzipMagic) || bytes.HasPrefix(data, zstdMagic) {
		size *= 20
	}
	if size > mostRemembered {
		return nil
	}
	p.read = &parsed{location: location, sum: sha256.Sum256(data)}
	if last := p.last.Load(); last != nil && last.location == location && last.sum == p.read.sum {
		p.read = last
		return errParsedBefore
	}
	p.last.Store(nil)
	return nil
}

// settle takes the outcome of the load.
func (p *parseOnce) settle(loaded *table.Table, err error) (*parsed, error) {
	switch {
	case p.read != nil && p.read.metadata != nil:
		return p.read, nil
	case err != nil:
		return nil, err
	case p.read == nil:
		return &parsed{location: loaded.MetadataLocation(), metadata: loaded.Metadata()}, nil
	}
	p.read.metadata, p.read.derived = loaded.Metadata(), catalog.NewDerived(loaded.Metadata())
	p.last.Store(p.read)
	return p.read, nil
}
