// Package secrets reads catalog properties from AWS Secrets Manager.
package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"sinter/shared/awsconfig"
)

// Properties returns the keys and values of a secret that is a JSON object. Its errors never hold a value.
func Properties(ctx context.Context, id string) (map[string]string, error) {
	cfg, err := awsconfig.Load(ctx, awsconfig.Account{})
	if err != nil {
		return nil, err
	}
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if err != nil {
		return nil, fmt.Errorf("cannot read the secret %s: %w", id, err)
	}
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader([]byte(aws.ToString(out.SecretString))))
	decoder.UseNumber()
	if decoder.Decode(&values) != nil {
		return nil, fmt.Errorf(`the secret %s is not a JSON object of catalog properties, such as {"credential": "id:secret"}`, id)
	}
	props := map[string]string{}
	for key, value := range values {
		props[key] = fmt.Sprint(value)
	}
	return props, nil
}
