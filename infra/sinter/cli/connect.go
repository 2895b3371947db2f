package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sinter/infra/sinter/doctor"
	"sinter/shared/objects"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/s3store"
)

const minioSetup = `If MinIO does not know that target, start it with these variables, and run this command again:
  MINIO_NOTIFY_WEBHOOK_ENABLE_%[1]s=on
  MINIO_NOTIFY_WEBHOOK_ENDPOINT_%[1]s=http://<address of sinter serve>/events
  MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_%[1]s=<its --webhook-token>`

func (a *app) connectCommand() *cobra.Command {
	var webhook string
	var eventBridge bool
	cmd := &cobra.Command{
		Use: "connect BUCKET", Short: "Turn on a bucket's commit notifications, and keep those that it has", Args: cobra.ExactArgs(1),
		Long: "Turn on a bucket's commit notifications, and keep those that it has.\n" +
			"On AWS they go to EventBridge, and on any other store to a webhook that MinIO knows.",
		RunE: func(cmd *cobra.Command, args []string) error {
			bucket, _, isLocation := objects.SplitS3(strings.TrimSpace(args[0]))
			if !isLocation {
				bucket = strings.TrimPrefix(strings.Trim(args[0], " /"), "arn:aws:s3:::")
			}
			if bucket == "" || strings.ContainsAny(bucket, "/:") {
				return usagef("%q is not a bucket; write its name, or s3://name", args[0])
			}
			store, err := a.storeOfBucket(cmd.Context(), bucket)
			if err != nil {
				return err
			}
			target := webhook
			byDefault := store.IsAWS() && !cmd.Flags().Changed("webhook")
			if eventBridge || byDefault {
				target = s3store.EventBridge
			} else if !strings.HasPrefix(webhook, "arn:") {
				target = "arn:minio:sqs::" + webhook + ":webhook"
			}
			switch changed, err := store.Connect(cmd.Context(), bucket, target); {
			case err != nil && target != webhook && strings.Contains(err.Error(), "ARN"):
				return fmt.Errorf("%w\n"+strings.ReplaceAll(minioSetup, "[1]", "[2]"), err, webhook)
			case err != nil:
				return fmt.Errorf("%w; this takes credentials that may get and put the bucket's notifications", err)
			case a.settings.JSON:
				return a.printJSON(map[string]any{"bucket": bucket, "target": target, "changed": changed})
			case changed:
				a.say("%s now announces commits to %s.", bucket, target)
			default:
				a.say("%s already announces commits to %s.", bucket, target)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&webhook, "webhook", "SINTER", "the `NAME` that MinIO knows the webhook by, or the ARN of any target")
	cmd.Flags().BoolVar(&eventBridge, "eventbridge", false, "use EventBridge even on a custom endpoint")
	cmd.MarkFlagsMutuallyExclusive("webhook", "eventbridge")
	return cmd
}

// storeOfBucket uses the user's own settings, unless only a REST catalog knows where the store is.
func (a *app) storeOfBucket(ctx context.Context, bucket string) (*s3store.Store, error) {
	own, err := anystore.S3(anystore.New(a.settings.CatalogProps))
	if err != nil || !own.IsAWS() || !strings.HasPrefix(a.settings.Catalog, "http") {
		return own, err
	}
	c, err := a.openCatalog(ctx)
	if err != nil {
		return nil, err
	}
	tables, _ := doctor.Sample(ctx, c) // without one, the bucket is taken to be on AWS
	for _, t := range tables {
		if has, _, _ := objects.SplitS3(t.MetadataLocation); has == bucket {
			if vended, err := anystore.S3(t.Store); err != nil || !vended.IsAWS() {
				return vended, err
			}
		}
	}
	return own, nil
}
