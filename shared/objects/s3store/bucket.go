package s3store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// EventBridge is the target that stands for a bucket's EventBridge notifications.
const EventBridge = "EventBridge"

var metadataSuffixes = []string{".metadata.json", ".metadata.json.gz"}

// IsAWS reports whether the store is S3 itself.
func (s *Store) IsAWS() bool {
	endpoint := s.client.Options().BaseEndpoint
	return endpoint == nil || strings.Contains(*endpoint, ".amazonaws.com")
}

// Time returns the store's own clock, to the second, or zero if it does not tell.
func (s *Store) Time(ctx context.Context, location string) (time.Time, error) {
	bucket, key, err := split(location)
	if err != nil {
		return time.Time{}, describe("read", location, err)
	}
	out, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})
	if err != nil {
		return time.Time{}, describe("read", location, err)
	}
	now, _ := awsmiddleware.GetServerTime(out.ResultMetadata)
	return now, nil
}

func (s *Store) notifications(ctx context.Context, bucket string) (*types.NotificationConfiguration, error) {
	out, err := s.client.GetBucketNotificationConfiguration(ctx, &s3.GetBucketNotificationConfigurationInput{Bucket: &bucket})
	if err != nil {
		return nil, describe("read the notifications of", bucket, err)
	}
	return &types.NotificationConfiguration{
		EventBridgeConfiguration: out.EventBridgeConfiguration, LambdaFunctionConfigurations: out.LambdaFunctionConfigurations,
		QueueConfigurations: out.QueueConfigurations, TopicConfigurations: out.TopicConfigurations,
	}, nil
}

// Targets returns where a bucket announces new metadata files: EventBridge, or the ARNs of queues and webhooks.
func (s *Store) Targets(ctx context.Context, bucket string) (targets []string, _ error) {
	config, err := s.notifications(ctx, bucket)
	if err != nil {
		return nil, err
	}
	if config.EventBridgeConfiguration != nil {
		targets = append(targets, EventBridge)
	}
	for _, rule := range config.QueueConfigurations {
		if announces(rule, metadataSuffixes[0]) {
			targets = append(targets, aws.ToString(rule.QueueArn))
		}
	}
	return targets, nil
}

// announces reports whether a rule fires for every new object with a suffix.
func announces(rule types.QueueConfiguration, suffix string) bool {
	narrows := func(f types.FilterRule) bool {
		value := aws.ToString(f.Value)
		passesSuffix := strings.EqualFold(string(f.Name), "suffix") && strings.HasSuffix(suffix, value)
		return value != "" && !passesSuffix
	}
	narrower := rule.Filter != nil && rule.Filter.Key != nil && slices.ContainsFunc(rule.Filter.Key.FilterRules, narrows)
	return !narrower && slices.Contains(rule.Events, types.EventS3ObjectCreated)
}

// Connect makes a bucket announce new metadata files to a target, and reports whether it did not already.
// S3 replaces a configuration whole, so everything else in it is written back.
func (s *Store) Connect(ctx context.Context, bucket, target string) (changed bool, _ error) {
	config, err := s.notifications(ctx, bucket)
	if err != nil {
		return false, err
	}
	if !addTarget(config, target) {
		return false, nil
	}
	_, err = s.client.PutBucketNotificationConfiguration(ctx, &s3.PutBucketNotificationConfigurationInput{
		// Validation would send a test event to each destination that the bucket has already.
		Bucket: &bucket, NotificationConfiguration: config, SkipDestinationValidation: aws.Bool(target == EventBridge),
	})
	return err == nil, describe("change the notifications of", bucket, err)
}

// addTarget reports whether the configuration lacked the target.
func addTarget(config *types.NotificationConfiguration, target string) (added bool) {
	if target == EventBridge {
		added = config.EventBridgeConfiguration == nil
		config.EventBridgeConfiguration = &types.EventBridgeConfiguration{}
		return added
	}
	for _, suffix := range metadataSuffixes {
		announced := slices.ContainsFunc(config.QueueConfigurations, func(rule types.QueueConfiguration) bool {
			return aws.ToString(rule.QueueArn) == target && announces(rule, suffix)
		})
		if announced {
			continue
		}
		bySuffix := []types.FilterRule{{Name: types.FilterRuleNameSuffix, Value: &suffix}}
		config.QueueConfigurations = append(config.QueueConfigurations, types.QueueConfiguration{
			QueueArn: &target,
			Events:   []types.Event{types.EventS3ObjectCreated},
			Filter:   &types.NotificationConfigurationFilter{Key: &types.S3KeyFilter{FilterRules: bySuffix}},
		})
		added = true
	}
	return added
}
