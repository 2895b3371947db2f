// Command evaluate is the Lambda function that applies policy to a table and plans its chunks.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/evaluate"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	handler := evaluate.Handler{Runner: host.Runner, Catalog: host.Catalog}
	lambda.Start(host.Consume(queue.Evaluate, handler.Handle))
}
