package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sinter/infra/sinter/host"
	"sinter/shared/awsconfig"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/ledger"
	"sinter/shared/state"
	"sinter/shared/state/dynamostate"
)

func (a *app) requireCatalog() error {
	if a.settings.Catalog == "" {
		return usagef("no catalog: pass --catalog, set SINTER_CATALOG, or add %q to .pyiceberg.yaml", a.settings.CatalogName)
	}
	return nil
}

func (a *app) openCatalog(ctx context.Context) (_ *icecatalog.Catalog, err error) {
	if err := a.requireCatalog(); err != nil || a.catalog != nil {
		return a.catalog, err
	}
	if a.catalog, err = icecatalog.Open(ctx, a.settings.catalogConfig()); err == nil {
		a.closers = append(a.closers, a.catalog.Close)
	}
	return a.catalog, err
}

// stateURI gives each catalog its own default file, so that one's policy never reaches another's tables.
func (a *app) stateURI() (string, error) {
	if a.settings.State != "" {
		return a.settings.State, nil
	}
	if err := a.requireCatalog(); err != nil {
		return "", err
	}
	config := a.settings.catalogConfig()
	identity := []string{config.String(), config.Name}
	if config.IsGlue() {
		region := awsconfig.AccountFrom(config.Properties, "glue").Region
		identity = append(identity, config.Properties["glue.id"], cmp.Or(region, os.Getenv("AWS_REGION")), os.Getenv("AWS_PROFILE"))
	} else if strings.HasPrefix(config.URI, "http") {
		identity = append(identity, config.Properties["warehouse"])
	}
	sum := sha256.Sum256([]byte(strings.Join(identity, "\n")))
	return filepath.Join(stateHome(), fmt.Sprintf("%x", sum[:6]), "state.db"), nil
}

func stateHome() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), expandHome("~/.local/state")), "sinter")
}

func (a *app) openState(ctx context.Context) (state.Store, error) {
	uri, err := a.stateURI()
	if err != nil {
		return nil, err
	}
	if table, ok := strings.CutPrefix(uri, "dynamodb://"); ok {
		cfg, err := awsconfig.Load(ctx, awsconfig.Account{})
		return dynamostate.New(cfg, table), err
	}
	if strings.Contains(uri, "://") {
		return nil, usagef("--state takes the path of a SQLite file or dynamodb://TABLE, not %s", uri)
	}
	file, err := host.OpenStateFile(ctx, uri)
	if err != nil {
		return nil, err
	}
	a.closers = append(a.closers, file.Close)
	return file, nil
}

func (a *app) openLedger(ctx context.Context) (ledger.Ledger, error) {
	store, err := a.openState(ctx)
	return ledger.New(store), err
}
