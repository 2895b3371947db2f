// Package snstopic publishes alerts to an SNS topic.
package snstopic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"sinter/shared/awsconfig"
	"sinter/shared/notification/alert"
)

// SNS takes a subject of fewer than 100 characters.
const subjectLength = 99

var topicARN = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^arn:[a-z-]+:sns:([a-z0-9-]+):\d{12}:[\w-]{1,256}(\.fifo)?$`)
})

type receiver struct {
	arn    string
	client *sns.Client
}

// New checks an ARN, and makes no request. The topic is reached in its own region, whatever the account says.
func New(ctx context.Context, arn string, account awsconfig.Account) (alert.Receiver, error) {
	arn = strings.Trim(arn, " \t\r\n\"'")
	parts := topicARN().FindStringSubmatch(arn)
	if parts == nil { // it is not repeated, as it may be a webhook's URL
		return nil, errors.New("the topic must be an ARN such as arn:aws:sns:us-east-1:123456789012:alerts")
	}
	account.Region = parts[1]
	cfg, err := awsconfig.Load(ctx, account)
	if err != nil {
		return nil, err
	}
	return receiver{arn, sns.NewFromConfig(cfg)}, nil
}

func (receiver) Name() string { return "sns" }

func (r receiver) Send(ctx context.Context, m alert.Message) error {
	input := &sns.PublishInput{TopicArn: &r.arn, Subject: aws.String(subjectOf(m))}
	if strings.HasSuffix(r.arn, ".fifo") { // only queues subscribe to those
		input.Message = aws.String(string(m.JSON()))
		input.MessageGroupId = aws.String("sinter")
		input.MessageDeduplicationId = &m.ID
	} else {
		input.Message = aws.String(byProtocol(m))
		input.MessageStructure = aws.String("json")
	}
	if _, err := r.client.Publish(ctx, input); err != nil {
		return fmt.Errorf("publish to %s: %w", r.arn, err)
	}
	return nil
}

// byProtocol gives words to people, and JSON to programs.
func byProtocol(m alert.Message) string {
	text, _ := json.Marshal(map[string]string{"default": string(m.JSON()), "email": m.Plain(), "sms": subjectOf(m)}) // strings always encode
	return string(text)
}

// subjectOf keeps to printable ASCII, in which a character is a byte however SNS counts.
func subjectOf(m alert.Message) string {
	subject := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, m.Headline())
	if len(subject) > subjectLength {
		return subject[:subjectLength-len("...")] + "..."
	}
	return subject
}
