// Package trust adds a private certificate authority to those that the system trusts.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Property is the catalog property that names the bundle, as in PyIceberg.
const Property = "ssl.cabundle"

// Config returns the TLS settings for a bundle, which is the path of a PEM file or its text, and may be empty.
func Config(bundle string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if bundle == "" {
		return config, nil
	}
	pem := []byte(bundle)
	var err error
	if !strings.Contains(bundle, "-----BEGIN") {
		pem, err = os.ReadFile(bundle)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA bundle: %w", err)
		}
	}
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, errors.New("the CA bundle holds no PEM certificate; convert it with 'openssl x509 -inform der'")
	}
	return config, nil
}
