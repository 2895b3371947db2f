package restclient

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
)

// The endpoints, as a server lists them.
const (
	listNamespaces  = "GET /v1/{prefix}/namespaces"
	loadNamespace   = "GET /v1/{prefix}/namespaces/{namespace}"
	updateNamespace = "POST /v1/{prefix}/namespaces/{namespace}/properties"
	listTables      = "GET /v1/{prefix}/namespaces/{namespace}/tables"
	loadTable       = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	updateTable     = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	signForTable    = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign"
)

func (c *Client) serves(endpoint string) bool {
	return len(c.endpoints) == 0 || slices.Contains(c.endpoints, endpoint)
}

// address fills in an endpoint. It refuses one that the server lacks, whose 404 would pass for a dropped table.
func (c *Client) address(endpoint string, namespace []string, table string) (*url.URL, error) {
	if !c.serves(endpoint) {
		return nil, fmt.Errorf("%w: %s", rest.ErrEndpointNotSupported, endpoint)
	}
	return c.fill(endpoint, namespace, table)
}

// fill takes a namespace for missing if its address would be that of something else.
func (c *Client) fill(endpoint string, namespace []string, table string) (*url.URL, error) {
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		if isDots(level) || strings.Contains(level, c.separator()) {
			return nil, catalog.ErrNoSuchNamespace
		}
		levels[i] = escape(level)
	}
	_, path, _ := strings.Cut(endpoint, "{prefix}/")
	path = strings.NewReplacer("{namespace}", strings.Join(levels, c.escapedSeparator()), "{table}", escape(table)).Replace(path)
	return c.base.JoinPath(path), nil
}

func isDots(part string) bool { return part == "" || part == "." || part == ".." }

func (c *Client) escapedSeparator() string { return cmp.Or(c.props["namespace-separator"], "%1F") }

func (c *Client) separator() string {
	separator, err := url.PathUnescape(c.escapedSeparator())
	if err != nil {
		return c.escapedSeparator()
	}
	return separator
}

// escape leaves no plus sign, which some servers read as a space and others do not.
func escape(name string) string { return strings.ReplaceAll(url.PathEscape(name), "+", "%2B") }
