package icecatalog

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"

	"sinter/shared/trust"
)

// answerWithin leaves a server time to load a very large table, and still ends a wait on one that hangs.
const answerWithin = 3 * time.Minute

// openREST passes the properties as options, because only those can carry a private CA.
func (c *Catalog) openREST(ctx context.Context) error {
	props := c.properties(iceberg.Properties{})
	props["snapshot-loading-mode"] = "all"
	delete(props, "uri")
	secure, err := trust.Config(props[trust.Property])
	if err != nil {
		return err
	}
	secure.InsecureSkipVerify = strings.EqualFold(props["rest.tls.skip-verify"], "true")
	options := []rest.Option{
		rest.WithAdditionalProps(props), rest.WithCustomTransport(limitedTransport{restTransport(secure)}),
		rest.WithOAuthToken(props["token"]), rest.WithCredential(props["credential"]), rest.WithScope(props["scope"]),
		rest.WithAudience(props["audience"]), rest.WithResource(props["resource"]),
		rest.WithWarehouseLocation(props["warehouse"]), rest.WithPrefix(props["prefix"]),
	}
	if text := cmp.Or(props["oauth2-server-uri"], props["rest.authorization-url"]); text != "" {
		address, err := url.Parse(text)
		if err != nil || address.Host == "" {
			return errors.New("oauth2-server-uri is not a URL such as https://host/token")
		}
		options = append(options, rest.WithAuthURI(address))
	}
	if strings.EqualFold(props["rest.sigv4-enabled"], "true") {
		options = append(options, rest.WithSigV4RegionSvc(props["rest.signing-region"], cmp.Or(props["rest.signing-name"], "execute-api")))
	}
	c.inner, err = rest.NewCatalog(ctx, c.config.Name, c.config.URI, options...)
	return err
}

func restTransport(secure *tls.Config) http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost = secure, answerWithin, 16
	return transport
}

// IsDown reports whether an error means that a server could not be reached, or is not ready.
func IsDown(err error) bool {
	_, unreachable := errors.AsType[*net.OpError](err)
	return unreachable || errors.Is(err, io.EOF) || errors.Is(err, rest.ErrServerError) || errors.Is(err, rest.ErrServiceUnavailable)
}
