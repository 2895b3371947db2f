package icecatalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"

	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"sinter/shared/catalog"
	"sinter/shared/limits"
	"sinter/shared/objects"
)

// describe names the operation and its object, hides secrets, and marks what is missing or unreadable.
func (c *Catalog) describe(operation, kind, name string, err error) error {
	if err == nil {
		return nil
	}
	if isMissing(err) {
		return fmt.Errorf("%s %s is %w", kind, name, catalog.ErrNotFound)
	}
	described := fmt.Errorf("%s %s %s: %w", operation, kind, name, c.config.redact(err))
	if isUnreadable(err) {
		return unreadable{described}
	}
	return described
}

func isMissing(err error) bool {
	if err == nil {
		return false
	}
	_, notInGlue := errors.AsType[*gluetypes.EntityNotFoundException](err)
	notIceberg := strings.HasSuffix(err.Error(), "is not an iceberg table") // iceberg-go gives this one no type
	return notInGlue || notIceberg || errors.Is(err, icebergcatalog.ErrNoSuchTable) || errors.Is(err, icebergcatalog.ErrNoSuchNamespace)
}

func isUnreadable(err error) bool {
	if api, ok := errors.AsType[smithy.APIError](err); ok && strings.HasPrefix(api.ErrorCode(), "AccessDenied") {
		return true
	}
	_, badJSON := errors.AsType[*json.SyntaxError](err)
	_, badField := errors.AsType[*json.UnmarshalTypeError](err)
	permanent := []error{
		rest.ErrForbidden, fs.ErrPermission, fs.ErrNotExist, objects.ErrNotFound,
		table.ErrInvalidMetadata, table.ErrInvalidMetadataFormatVersion, limits.ErrExceeded,
	}
	return badJSON || badField || slices.ContainsFunc(permanent, func(target error) bool { return errors.Is(err, target) })
}

// unreadable is catalog.ErrUnreadable in the words of its cause.
type unreadable struct{ error }

func (u unreadable) Unwrap() []error { return []error{u.error, catalog.ErrUnreadable} }

// IsDown reports whether an error means that a server could not be reached, or is not ready.
func IsDown(err error) bool {
	_, unreachable := errors.AsType[*net.OpError](err)
	return unreachable || errors.Is(err, io.EOF) || errors.Is(err, rest.ErrServerError) || errors.Is(err, rest.ErrServiceUnavailable)
}
