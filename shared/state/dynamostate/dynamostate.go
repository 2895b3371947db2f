// Package dynamostate keeps state in a DynamoDB table whose partition key is
// the string pk and whose sort key is the string sk.
package dynamostate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"sinter/shared/state"
)

type attributes = map[string]types.AttributeValue

// ErrNoTable means that the table does not exist.
var ErrNoTable = errors.New("it does not exist; check its name and AWS_REGION")

// Store implements state.Store.
type Store struct {
	client *dynamodb.Client
	table  *string
}

// New returns the store in a table. It makes no request.
func New(cfg aws.Config, table string) *Store {
	return &Store{client: dynamodb.NewFromConfig(cfg), table: &table}
}

// Get implements state.Store.
func (s *Store) Get(ctx context.Context, key state.Key) (state.Item, error) {
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: s.table, Key: keyOf(key), ConsistentRead: aws.Bool(true)})
	if err != nil {
		return state.Item{}, state.Describe("read", key, s.cause(err))
	}
	if len(out.Item) == 0 {
		return state.Item{}, state.Describe("read", key, state.ErrNotFound)
	}
	return itemOf(out.Item), nil
}

// Put implements state.Store.
func (s *Store) Put(ctx context.Context, item state.Item) error {
	stored := keyOf(item.Key)
	stored["body"] = text(string(item.Value))
	stored["rev"] = text(rand.Text())
	if !item.Expires.IsZero() {
		stored["expires"] = &types.AttributeValueMemberN{Value: strconv.FormatInt(item.Expires.Unix(), 10)}
	}
	// Accepting the new revision lets the SDK repeat a write whose answer was lost.
	condition := "attribute_not_exists(pk) OR rev = :new"
	values := attributes{":new": stored["rev"]}
	if item.Revision != "" {
		condition = "rev = :old OR rev = :new"
		values[":old"] = text(item.Revision)
	}
	_, err := s.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: s.table, Item: stored, ConditionExpression: &condition, ExpressionAttributeValues: values,
	})
	return state.Describe("write", item.Key, s.cause(err))
}

// Delete implements state.Store.
func (s *Store) Delete(ctx context.Context, item state.Item) error {
	_, err := s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName: s.table, Key: keyOf(item.Key),
		ConditionExpression:       aws.String("attribute_not_exists(pk) OR rev = :old"),
		ExpressionAttributeValues: attributes{":old": text(item.Revision)},
	})
	return state.Describe("delete", item.Key, s.cause(err))
}

// List implements state.Store.
func (s *Store) List(ctx context.Context, collection string, page state.Page) ([]state.Item, error) {
	query := &dynamodb.QueryInput{
		TableName: s.table, ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(!page.Descending),
		KeyConditionExpression: aws.String("pk = :pk"), ExpressionAttributeValues: attributes{":pk": text(collection)},
	}
	if page.After != "" {
		query.ExpressionAttributeValues[":after"] = text(page.After)
		query.KeyConditionExpression = aws.String("pk = :pk AND sk > :after")
		if page.Descending {
			query.KeyConditionExpression = aws.String("pk = :pk AND sk < :after")
		}
	}
	var items []state.Item
	for len(items) < page.Limit {
		query.Limit = aws.Int32(int32(page.Limit - len(items)))
		out, err := s.client.Query(ctx, query)
		if err != nil {
			return nil, fmt.Errorf("list the state records in %s: %w", collection, s.cause(err))
		}
		for _, stored := range out.Items {
			items = append(items, itemOf(stored))
		}
		query.ExclusiveStartKey = out.LastEvaluatedKey
		if len(out.LastEvaluatedKey) == 0 {
			break
		}
	}
	return items, nil
}

// cause turns DynamoDB's errors into ours, and names the table where that may be at fault.
func (s *Store) cause(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return state.ErrChanged
	}
	if _, ok := errors.AsType[*types.ResourceNotFoundException](err); ok {
		err = ErrNoTable
	}
	return fmt.Errorf("DynamoDB table %s: %w", *s.table, err)
}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func keyOf(key state.Key) attributes {
	return attributes{"pk": text(key.Collection), "sk": text(key.ID)}
}

func itemOf(stored attributes) state.Item {
	get := func(name string) string {
		if s, ok := stored[name].(*types.AttributeValueMemberS); ok {
			return s.Value
		}
		return ""
	}
	item := state.Item{Key: state.Key{Collection: get("pk"), ID: get("sk")}, Value: []byte(get("body")), Revision: get("rev")}
	if n, ok := stored["expires"].(*types.AttributeValueMemberN); ok {
		if seconds, err := strconv.ParseInt(n.Value, 10, 64); err == nil {
			item.Expires = time.Unix(seconds, 0)
		}
	}
	return item
}
