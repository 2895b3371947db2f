// Command oncommit is the Lambda function that turns commit notifications into evaluations.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/flow"
	"sinter/shared/handlers/oncommit"
	"sinter/shared/lambdahost"
)

func main() {
	host := lambdahost.New()
	handler := oncommit.Handler{Flow: host.Flow, Debounce: lambdahost.Seconds("SINTER_DEBOUNCE_SECONDS", flow.DefaultDebounce)}
	lambda.Start(handler.Handle)
}
