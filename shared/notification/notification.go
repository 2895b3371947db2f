// Package notification reads the events that hint at a commit: S3
// notifications (direct, or through SNS or SQS), S3 and Glue events from
// EventBridge, and MinIO's webhook.
package notification

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"sinter/shared/limits"
	"sinter/shared/names"
	"sinter/shared/objects"
)

// ErrMalformed marks an event that no retry can help.
var ErrMalformed = errors.New("malformed event")

// Hint says that a table may have changed. Exactly one field is set.
type Hint struct {
	// Folders are the possible spellings of a folder that got a metadata file, likeliest first.
	Folders []string
	// Table is a table that Glue reported.
	Table names.Table
}

// event holds the fields of every shape; a payload fills those of its own.
type event struct {
	Records []record
	// Event is s3:TestEvent when S3 checks a new destination.
	Event string
	// Type and Message are SNS's envelope.
	Type, Message string
	Source        string          `json:"source"`
	DetailType    string          `json:"detail-type"`
	Detail        json.RawMessage `json:"detail"`
}

type record struct {
	EventName string    `json:"eventName"`
	S3        *s3Object `json:"s3"`
	SNS       *struct{ Message string }
	Body      *string `json:"body"`
}

type s3Object struct {
	Bucket struct{ Name string }
	Object struct{ Key string }
}

// Parse returns the distinct hints in a payload. Objects other than metadata
// files give none. With an error it still returns those of the readable records.
func Parse(payload []byte) ([]Hint, error) {
	if err := limits.Check(limits.Event, len(payload)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	p := parser{seen: map[string]bool{}}
	if err := p.event(payload); err != nil {
		return p.hints, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return p.hints, nil
}

// maxProblems keeps the error of a payload short, however many of its records are bad.
const maxProblems = 10

type parser struct {
	hints []Hint
	seen  map[string]bool
	// depth counts the envelopes around the event that is being read.
	depth int
}

func (p *parser) event(payload []byte) error {
	if err := limits.Check(limits.Envelopes, p.depth); err != nil {
		return err
	}
	p.depth++
	defer func() { p.depth-- }()
	var e event
	if err := json.Unmarshal(bytes.TrimPrefix(payload, []byte("\uFEFF")), &e); err != nil {
		return fmt.Errorf("%.80q is not an event in JSON (%w)", payload, err)
	}
	switch {
	case e.Records != nil:
		var problems []error
		for i, r := range e.Records {
			if err := p.record(r); err != nil && len(problems) < maxProblems {
				problems = append(problems, fmt.Errorf("record %d: %w", i+1, err))
			}
		}
		return errors.Join(problems...)
	case e.Event == "s3:TestEvent":
		return nil
	case e.Type == "Notification":
		return p.event([]byte(e.Message))
	case e.Source == "aws.s3":
		return p.s3Event(e)
	case e.Source == "aws.glue":
		return p.glueEvent(e)
	}
	return fmt.Errorf("%.80q is not an S3, MinIO or Glue event; check what the trigger sends", payload)
}

func (p *parser) record(r record) error {
	switch {
	case r.SNS != nil:
		return p.event([]byte(r.SNS.Message))
	case r.Body != nil:
		return p.event([]byte(*r.Body))
	case r.S3 == nil || r.EventName == "":
		return errors.New("it is not an S3 notification, an SNS message or an SQS message")
	case !strings.HasPrefix(strings.TrimPrefix(r.EventName, "s3:"), "ObjectCreated"):
		return nil
	}
	key, err := url.QueryUnescape(r.S3.Object.Key)
	if err != nil {
		return fmt.Errorf("the key %.200q is not form-encoded", r.S3.Object.Key)
	}
	return p.object(r.S3.Bucket.Name, key)
}

func (p *parser) s3Event(e event) error {
	if e.DetailType != "Object Created" {
		return nil
	}
	var detail s3Object
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return fmt.Errorf("the detail of an S3 event is unreadable (%w)", err)
	}
	// Whether EventBridge encodes keys is undocumented, so offer both readings.
	keys := []string{detail.Object.Key}
	if decoded, err := url.QueryUnescape(keys[0]); err == nil && decoded != keys[0] {
		keys = append(keys, decoded)
	}
	return p.object(detail.Bucket.Name, keys...)
}

func (p *parser) glueEvent(e event) error {
	if !strings.HasPrefix(e.DetailType, "Glue Data Catalog") {
		return nil
	}
	var detail struct {
		DatabaseName, TableName string
		ChangedTables           []string
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil || detail.DatabaseName == "" {
		return errors.New("a Glue event has no detail.databaseName")
	}
	for _, table := range append(detail.ChangedTables, detail.TableName) {
		if table != "" {
			p.add(Hint{Table: names.NewTable(detail.DatabaseName, table)})
		}
	}
	return nil
}

func (p *parser) object(bucket string, keys ...string) error {
	if bucket == "" || keys[0] == "" {
		return errors.New("it names no bucket or no object key")
	}
	if !strings.HasSuffix(strings.TrimSuffix(keys[0], ".gz"), ".metadata.json") {
		return nil
	}
	var hint Hint
	for _, key := range keys {
		hint.Folders = append(hint.Folders, Folder("s3://"+bucket+"/"+key))
	}
	p.add(hint)
	return nil
}

func (p *parser) add(hint Hint) {
	if key := fmt.Sprintf("%q", hint); !p.seen[key] {
		p.seen[key] = true
		p.hints = append(p.hints, hint)
	}
}

// Folder returns the folder of a metadata file, spelled as in a Hint.
func Folder(metadataFile string) string {
	folder, _ := objects.Split(objects.Canonical(metadataFile))
	return folder
}
