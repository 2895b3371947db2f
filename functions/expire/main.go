// Command expire is the Lambda function that works out which files the expired snapshots have freed.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"sinter/shared/handlers/expire"
	"sinter/shared/lambdahost/lake"
	"sinter/shared/queue"
)

func main() {
	host := lake.New()
	lambda.Start(host.Consume(queue.Expire, expire.Handler{Runner: host.Stages()}.Handle))
}
