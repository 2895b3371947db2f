//go:build integration

// Package contracts runs the contract suites against stricter servers than the
// in-process ones. test_contracts.py starts the servers.
package contracts

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/awsmock"
	"sinter/shared/objects/anystore"
	"sinter/shared/objects/objectstest"
	"sinter/shared/queue/queuetest"
	"sinter/shared/state/statetest"
)

func endpoint(t *testing.T, variable string) string {
	require.NotEmpty(t, os.Getenv(variable), "%s is not set; run make integration", variable)
	return os.Getenv(variable)
}

func TestDynamoDBOnMoto(t *testing.T) { statetest.Run(t, awsmock.NewState(t, endpoint(t, "MOTO_URL"))) }

func TestSQSOnMoto(t *testing.T) { queuetest.Run(t, awsmock.NewQueue(t, endpoint(t, "MOTO_URL"))) }

func TestS3OnMinIO(t *testing.T) {
	store := anystore.New(map[string]string{"s3.endpoint": endpoint(t, "MINIO_URL")})
	objectstest.Run(t, store, "s3://warehouse/contract")
	require.True(t, objectstest.Proves(t.Context(), t, store, "s3://warehouse/contract/two parts", bytes.Repeat([]byte("proof"), 13<<20)))
}
