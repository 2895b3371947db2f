package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/sivchari/kumo"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/awsmock"
	"sinter/shared/queue"
	"sinter/shared/queue/queuetest"
	"sinter/shared/queue/sqlitequeue"
	"sinter/shared/sqlitefile"
)

func TestSQLite(t *testing.T) {
	db, err := sqlitefile.OpenInMemory()
	require.NoError(t, err)
	defer db.Close()
	q, err := sqlitequeue.New(t.Context(), db, time.Now)
	require.NoError(t, err)
	queuetest.Run(t, q)
	queuetest.RunFailures(t, q)
}

func TestSQS(t *testing.T) {
	server := kumo.NewServer()
	defer server.Close()
	q := awsmock.NewQueue(t, server.URL)
	queuetest.Run(t, q)
	queuetest.RunFailures(t, q)
}

func TestDecodeRefusesWhatItDoesNotKnow(t *testing.T) {
	for body, want := range map[string]string{
		`{"format":2,"data":{"chunk":"new"}}`: "upgrade sinter",
		`{"table":"db.t"}`:                    "no format version",
		`not json`:                            `malformed queue message "not json"`,
	} {
		_, err := queue.Decode(body)
		require.ErrorContains(t, err, want)
	}
}

func TestAPanicFailsOnlyItsMessage(t *testing.T) {
	err := queue.Delivery{Body: `{"format":1,"data":{}}`}.Handle(t.Context(), func(context.Context, queue.Message) error { panic("boom") })
	require.ErrorContains(t, err, "boom")
}
