// Package icecatalog reaches REST, Glue and SQL catalogs.
package icecatalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/glue"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver pgx

	"sinter/shared/awsconfig"
	"sinter/shared/objects/anystore"
	"sinter/shared/sqlitefile"
)

// Config names a catalog.
type Config struct {
	// URI is http(s)://..., glue, sqlite:///path or postgresql://...
	URI        string
	Name       string
	Properties map[string]string
}

// IsGlue reports whether the catalog is Glue, which keeps names in lower case.
func (c Config) IsGlue() bool { return strings.EqualFold(c.URI, "glue") }

// String identifies the catalog without its secrets.
func (c Config) String() string {
	if path, ok := sqlitePath(c.URI); ok {
		return "sqlite:///" + path
	}
	// An opaque URI is not taken apart, so its password could not be left out.
	u, err := url.Parse(strings.TrimPrefix(c.URI, "jdbc:"))
	if err != nil || u.Opaque != "" {
		return "(unreadable URI)"
	}
	u.User, u.RawQuery = nil, ""
	return strings.TrimRight(u.String(), "/")
}

// postgresScheme also takes SQLAlchemy's spelling with a driver, as in PyIceberg's settings.
var postgresScheme = regexp.MustCompile(`^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://`)

// Open connects to a catalog. It never creates or alters the catalog's own tables.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	c := &Catalog{config: config, store: anystore.New(config.Properties)}
	var err error
	switch path, isSQLite := sqlitePath(config.URI); {
	case config.IsGlue():
		err = c.openGlue(ctx)
	case strings.HasPrefix(config.URI, "http://"), strings.HasPrefix(config.URI, "https://"):
		err = c.openREST(ctx)
	case isSQLite:
		err = c.openSQLite(path)
	case postgresScheme.MatchString(config.URI):
		err = c.openPostgres()
	default:
		err = errors.New("use http(s)://host, glue, sqlite:///path or postgresql://host/db")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the catalog %s: %w", config, config.redact(err)), c.Close())
	}
	return c, nil
}

func (c *Catalog) openGlue(ctx context.Context) error {
	cfg, err := awsconfig.Load(ctx, awsconfig.AccountFrom(c.config.Properties, "glue"))
	if err != nil {
		return err
	}
	c.pointer = newGluePointer(cfg, c.config.Properties)
	c.inner, err = glue.NewCatalog(glue.WithAwsConfig(cfg), glue.WithAwsProperties(glue.AwsProperties(c.config.Properties)))
	c.lister = c.inner
	return err
}

// sqlitePath follows SQLAlchemy: three slashes start a relative path, four an
// absolute one. Three also work for a file that exists only at the absolute path.
func sqlitePath(uri string) (string, bool) {
	path, ok := strings.CutPrefix(uri, "sqlite:///")
	if !ok {
		return "", false
	}
	path, _, _ = strings.Cut(path, "?")
	if _, err := os.Stat(path); err != nil {
		if _, err := os.Stat("/" + path); err == nil {
			path = "/" + path
		}
	}
	path, err := filepath.Abs(path)
	return path, err == nil
}

func (c *Catalog) openSQLite(path string) (err error) {
	if _, err := os.Stat(path); err != nil {
		return errors.New("there is no such file; an absolute path takes four slashes, as in sqlite:////data/catalog.db")
	}
	c.db, err = sqlitefile.Open(path)
	if err != nil {
		return err
	}
	return c.openSQL(sqlcatalog.SQLite)
}

func (c *Catalog) openPostgres() (err error) {
	c.db, err = sql.Open("pgx", postgresScheme.ReplaceAllString(c.config.URI, "postgresql://"))
	if err != nil {
		return err
	}
	return c.openSQL(sqlcatalog.Postgres)
}

func (c *Catalog) openSQL(dialect sqlcatalog.SupportedDialect) (err error) {
	props := iceberg.Properties{}
	maps.Copy(props, c.config.Properties)
	props["init_catalog_tables"] = "false"
	c.pointer = sqlPointer{db: c.db, catalog: c.config.Name}
	// iceberg-go would advise migrating a PyIceberg catalog's own tables, which sinter never alters.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	c.inner, err = sqlcatalog.NewCatalog(c.config.Name, c.db, dialect, props)
	c.lister = c.inner
	return err
}

// propertyStart finds where the next KEY=VALUE begins, so that a value may hold a comma.
var propertyStart = regexp.MustCompile(`(?:^|[,\n])\s*([\w.-]+)\s*=`)

// ParseProperties reads KEY=VALUE pairs separated by commas or lines.
func ParseProperties(text string) (map[string]string, error) {
	text = strings.TrimSpace(text)
	props, starts := map[string]string{}, propertyStart.FindAllStringSubmatchIndex(text, -1)
	if text != "" && (starts == nil || starts[0][0] != 0) {
		return nil, errors.New("write catalog properties as KEY=VALUE, separated by commas")
	}
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		props[text[at[2]:at[3]]] = strings.TrimSpace(text[at[1]:end])
	}
	return props, nil
}
