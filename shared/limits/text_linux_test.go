package limits_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/filter"
	"sinter/shared/handlers/oncommit"
	"sinter/shared/limits"
	"sinter/shared/notification"
	"sinter/shared/policy"
	"sinter/shared/sortkey"
)

func TestAnEventPastALimitIsRefused(t *testing.T) {
	// It is the handler of the Lambda function and of the webhook, and here has no state that it could touch.
	var handler oncommit.Handler
	capped(t, "size", func(t *testing.T) {
		err := handler.Handle(t.Context(), make([]byte, limits.Event.Most+1))
		requireRefused(t, limits.Event, err)
		require.ErrorIs(t, err, notification.ErrMalformed)
	})
	capped(t, "envelopes", func(t *testing.T) {
		event := []byte(`{"Event":"s3:TestEvent"}`)
		for range limits.Envelopes.Most + 1 {
			require.NoError(t, handler.Handle(t.Context(), event))
			event = must(json.Marshal(map[string]string{"Type": "Notification", "Message": string(event)}))
		}
		requireRefused(t, limits.Envelopes, handler.Handle(t.Context(), event))
	})
}

func TestTheLargestEventsAreRead(t *testing.T) {
	capped(t, "malformed", func(t *testing.T) {
		_, err := notification.Parse([]byte(`{"Records":[` + strings.Repeat("{},", 2_000_000) + `{}]}`))
		require.ErrorContains(t, err, "record 1:")
		require.Less(t, len(err.Error()), 1000)
	})
	capped(t, "tables", func(t *testing.T) {
		var tables []string
		for i := range 500_000 {
			tables = append(tables, fmt.Sprint("t", i))
		}
		detail := map[string]any{"databaseName": "db", "changedTables": tables}
		hints := must(notification.Parse(must(json.Marshal(map[string]any{"source": "aws.glue", "detail-type": "Glue Data Catalog Database State Change", "detail": detail}))))
		require.Equal(t, len(tables), len(hints))
	})
}

func TestAnExpressionPastALimitIsRefused(t *testing.T) {
	capped(t, "filter", func(t *testing.T) {
		parse := func(text string) error { _, err := filter.Parse(text, blobs, nil); return err }
		require.NoError(t, parse(strings.Repeat("blob is null or ", 4000)+"true"))
		requireRefused(t, limits.Expression, parse(strings.Repeat("blob is null or ", 5000)+"true"))
		require.NoError(t, parse(strings.Repeat("not ", 100)+"true"))
		requireRefused(t, limits.ExpressionDepth, parse(strings.Repeat("not(", 13_000)+"true"+strings.Repeat(")", 13_000)))
	})
	capped(t, "policy", func(t *testing.T) {
		_, err := must(policy.Lookup("sort-order")).Canonical(strings.Repeat("blob,", 1_000_000))
		requireRefused(t, limits.Expression, err)
	})
	capped(t, "order", func(t *testing.T) {
		m := must(table.NewMetadata(blobs, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, t.TempDir(), nil))
		_, err := sortkey.Choose(m, strings.Repeat("blob,", 1_000_000)+"blob", false, false)
		requireRefused(t, limits.Expression, err)
	})
}
