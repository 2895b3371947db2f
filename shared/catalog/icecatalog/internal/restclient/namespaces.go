package restclient

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
)

const pageSize = "100"

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

type listing struct {
	Namespaces  []table.Identifier
	Identifiers []identifier
	Next        string `json:"next-page-token"`
}

// list joins all pages. A server that lacks the endpoint has nothing to list.
func (c *Client) list(ctx context.Context, endpoint string, namespace []string, query url.Values) (all listing, _ error) {
	if !c.serves(endpoint) {
		return all, nil
	}
	address, err := c.fill(endpoint, namespace, "")
	if err != nil {
		return all, err
	}
	query.Set("pageSize", pageSize)
	token := ""
	seen := map[string]bool{}
	for !seen[token] {
		seen[token] = true
		// Java's server before 1.10 fails on a size without a token, so the first page has an empty one.
		query.Set("pageToken", token)
		address.RawQuery = query.Encode()
		var page listing
		if err := c.get(ctx, address, catalog.ErrNoSuchNamespace, &page); err != nil {
			return listing{}, err
		}
		all.Namespaces = append(all.Namespaces, page.Namespaces...)
		all.Identifiers = append(all.Identifiers, page.Identifiers...)
		if page.Next == "" {
			return all, nil
		}
		token = page.Next
	}
	return listing{}, errors.New("the server repeats a page token, so its listing would never end")
}

// ListNamespaces returns the namespaces directly under parent, which may be empty.
func (c *Client) ListNamespaces(ctx context.Context, parent table.Identifier) ([]table.Identifier, error) {
	query := url.Values{}
	if len(parent) > 0 {
		query.Set("parent", strings.Join(parent, c.separator()))
	}
	all, err := c.list(ctx, listNamespaces, nil, query)
	return all.Namespaces, err
}

// ListTables yields the tables directly in a namespace.
func (c *Client) ListTables(ctx context.Context, namespace table.Identifier) iter.Seq2[table.Identifier, error] {
	return func(yield func(table.Identifier, error) bool) {
		all, err := c.list(ctx, listTables, namespace, url.Values{})
		if err != nil {
			yield(nil, err)
			return
		}
		for _, id := range all.Identifiers {
			if !yield(append(id.Namespace, id.Name), nil) {
				return
			}
		}
	}
}

// LoadNamespaceProperties returns a namespace's properties.
func (c *Client) LoadNamespaceProperties(ctx context.Context, namespace table.Identifier) (iceberg.Properties, error) {
	address, err := c.address(loadNamespace, namespace, "")
	if err != nil {
		return nil, err
	}
	var loaded struct{ Properties iceberg.Properties }
	err = c.get(ctx, address, catalog.ErrNoSuchNamespace, &loaded)
	return loaded.Properties, err
}

// UpdateNamespace sets and removes properties.
func (c *Client) UpdateNamespace(ctx context.Context, namespace table.Identifier, set map[string]string, remove []string) error {
	address, err := c.address(updateNamespace, namespace, "")
	if err != nil {
		return err
	}
	if set == nil {
		set = map[string]string{}
	}
	_, err = c.post(ctx, address, catalog.ErrNoSuchNamespace, map[string]any{"updates": set, "removals": append([]string{}, remove...)})
	return err
}
