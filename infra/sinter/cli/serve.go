package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"sinter/infra/sinter/host"
	"sinter/shared/flow"
	"sinter/shared/ledger"
)

type serveFlags struct {
	listen, token           string
	sweepInterval, debounce time.Duration
	workers                 int
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Maintain the catalog until stopped",
		Long: "Maintain the catalog until stopped. Point the bucket's notifications at POST /events;\n" +
			"without them, each sweep finds what is due.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.workers < 1 || f.sweepInterval < time.Second || f.debounce < 0 {
				return usagef("--workers must be at least 1, --sweep-interval at least 1s, and --debounce at least 0s")
			}
			f.token = cmp.Or(f.token, os.Getenv("SINTER_WEBHOOK_TOKEN"))
			return a.serve(cmd.Context(), f)
		},
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8420", "`ADDRESS` of the webhook")
	cmd.Flags().StringVar(&f.token, "webhook-token", "", "bearer `TOKEN` that events must carry; required off loopback (or SINTER_WEBHOOK_TOKEN)")
	cmd.Flags().DurationVar(&f.sweepInterval, "sweep-interval", time.Minute, "time between walks of the catalog")
	cmd.Flags().DurationVar(&f.debounce, "debounce", flow.DefaultDebounce, "how long a burst of commits is gathered into one evaluation")
	cmd.Flags().IntVar(&f.workers, "workers", runtime.GOMAXPROCS(0), "chunks to run at once, at up to 512 MiB each")
	return cmd
}

func (a *app) serve(ctx context.Context, f serveFlags) error {
	c, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	store, err := a.openState(ctx)
	if err != nil {
		return err
	}
	file, isFile := store.(*host.StateFile)
	if !isFile {
		return usagef("serve keeps its queue in a SQLite state file; DynamoDB state is served by the Lambda functions")
	}
	listener, err := listen(f)
	if err != nil {
		return err
	}
	h := host.New(host.Config{
		Catalog: c, Ledger: ledger.New(file), Queue: file.Queue, Work: file.Work,
		Log: a.logger(true), Workers: f.workers, Recheck: f.sweepInterval / 2,
		Deployment: ledger.Deployment{Catalog: a.settings.catalogConfig().String(), CatalogName: a.settings.CatalogName, Work: file.Work.Folder},
	})
	h.Log.Info("serving", "catalog", a.settings.catalogConfig().String(), "state", file.Path, "webhook", "http://"+listener.Addr().String()+"/events")
	defer h.Log.Info("stopped")
	defer h.Start(ctx)()

	server := &http.Server{Handler: h.Webhook(f.token, f.debounce), ReadTimeout: 30 * time.Second}
	service, ctx := errgroup.WithContext(ctx)
	service.Go(func() error { return server.Serve(listener) })
	service.Go(func() error {
		h.SweepEvery(ctx, f.sweepInterval, file.DropExpired)
		return server.Close()
	})
	if err := service.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func listen(f serveFlags) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, usagef("--listen takes HOST:PORT: %w", err)
	}
	if f.token == "" && !address.IP.IsLoopback() {
		return nil, usagef("listening on %s needs --webhook-token, because it is not a loopback address", f.listen)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; pick another address with --listen", err)
	}
	return listener, nil
}
