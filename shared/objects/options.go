package objects

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The values of s3.sse.type that sinter writes with.
const (
	SSES3   = "s3"
	SSEKMS  = "kms"
	DSSEKMS = "dsse-kms"
)

// ReadBackProperty sets WriteOptions.ReadBack. Java has no such property.
const ReadBackProperty = "s3.read-back-enabled"

// sseStrength runs from the weakest to the strongest.
var sseStrength = []string{"", SSES3, SSEKMS, DSSEKMS}

// kmsKeyID matches the ways to name a key of KMS, and no key of SSE-C, which is a secret.
var kmsKeyID = regexp.MustCompile(`^(arn:|alias/|mrk-|[0-9a-fA-F]{8}-)`)

// WriteOptions say how new objects are stored on S3, as the properties of Java's S3FileIO do. They hold no secret.
type WriteOptions struct {
	// SSE is s3.sse.type, and empty for none.
	SSE          string            `json:"sse,omitempty"`
	KMSKey       string            `json:"kms_key,omitempty"`
	Tags         map[string]string `json:"tags,omitempty"`
	StorageClass string            `json:"storage_class,omitempty"`
	ACL          string            `json:"acl,omitempty"`
	// Checksum sends Content-MD5 with every upload.
	Checksum bool `json:"checksum,omitempty"`
	// ReadBack neither asks the store for a proof nor takes one, so that new data files are read back.
	ReadBack bool `json:"read_back,omitempty"`
}

// WriteOptionsFrom reads a catalog's properties. Check says whether the result can be honoured.
func WriteOptionsFrom(props map[string]string) WriteOptions {
	get := func(key string) string { return strings.TrimSpace(props[key]) }
	o := WriteOptions{
		SSE:          strings.ToLower(get("s3.sse.type")),
		StorageClass: strings.ToUpper(get("s3.write.storage-class")),
		ACL:          strings.ToLower(get("s3.acl")),
		Checksum:     strings.EqualFold(get("s3.checksum-enabled"), "true"),
		ReadBack:     strings.EqualFold(get(ReadBackProperty), "true"),
	}
	switch o.SSE {
	case "none":
		o.SSE = ""
	case SSEKMS, DSSEKMS:
		o.KMSKey = get("s3.sse.key")
	}
	for key, value := range props {
		if tag, isTag := strings.CutPrefix(key, "s3.write.tags."); isTag {
			o = o.Tagged(tag, value)
		}
	}
	return o
}

// TableWriteOptions reads a table's own properties. These cannot open its files to others, so s3.acl is left out.
func TableWriteOptions(props map[string]string) WriteOptions {
	o := WriteOptionsFrom(props)
	o.ACL = ""
	// A table may name only its key, and leave the type to the catalog.
	key := strings.TrimSpace(props["s3.sse.key"])
	if key != "" && props["s3.sse.type"] == "" {
		o.SSE = "custom"
		if kmsKeyID.MatchString(key) {
			o.SSE, o.KMSKey = SSEKMS, key
		}
	}
	return o
}

// Tagged returns the options with one more tag.
func (o WriteOptions) Tagged(key, value string) WriteOptions {
	return WriteOptions{Tags: map[string]string{key: value}}.Over(o)
}

// Over returns base with what o sets. Encryption never gets weaker, and a type that is not understood stays, for Check to refuse.
func (o WriteOptions) Over(base WriteOptions) WriteOptions {
	merged := WriteOptions{
		SSE:          base.SSE,
		KMSKey:       cmp.Or(o.KMSKey, base.KMSKey),
		StorageClass: cmp.Or(o.StorageClass, base.StorageClass),
		ACL:          cmp.Or(o.ACL, base.ACL),
		Checksum:     o.Checksum || base.Checksum,
		ReadBack:     o.ReadBack || base.ReadBack,
	}
	if strength(o.SSE) > strength(base.SSE) {
		merged.SSE = o.SSE
	}
	if len(o.Tags)+len(base.Tags) > 0 {
		merged.Tags = map[string]string{}
		maps.Copy(merged.Tags, base.Tags)
		maps.Copy(merged.Tags, o.Tags)
	}
	return merged
}

func strength(sse string) int {
	if i := slices.Index(sseStrength, sse); i >= 0 {
		return i
	}
	return len(sseStrength)
}

// Encryption returns the part of the options that protects an object's content.
func (o WriteOptions) Encryption() WriteOptions { return WriteOptions{SSE: o.SSE, KMSKey: o.KMSKey} }

// Check returns an error that names a property which cannot be honoured.
func (o WriteOptions) Check() error {
	const mostTags = 10
	switch {
	case !slices.Contains(sseStrength, o.SSE):
		return fmt.Errorf("s3.sse.type=%s is not supported; use none, s3, kms or dsse-kms, with the id of a KMS key in s3.sse.key", o.SSE)
	case o.StorageClass == "GLACIER" || o.StorageClass == "DEEP_ARCHIVE":
		return fmt.Errorf("s3.write.storage-class=%s would make new files unreadable; use GLACIER_IR, or archive old files by a lifecycle rule", o.StorageClass)
	case len(o.Tags) > mostTags:
		return fmt.Errorf("s3.write.tags.* sets %d tags, and an object takes %d; remove some", len(o.Tags), mostTags)
	}
	return nil
}

// Configurable is a Store that WriteOptions apply to. They mean nothing to any other, such as the local disk.
type Configurable interface {
	// Writing returns the same store, with options over those that it has.
	Writing(options WriteOptions) Store
	// WriteOptions returns the options of an object that is written at a location.
	WriteOptions(location string) WriteOptions
}

// Writing returns a store that writes with options over its own.
func Writing(store Store, options WriteOptions) Store {
	if c, is := store.(Configurable); is {
		return c.Writing(options)
	}
	return store
}

// WriteOptionsAt returns how a store writes at a location.
func WriteOptionsAt(store Store, location string) WriteOptions {
	if c, is := store.(Configurable); is {
		return c.WriteOptions(location)
	}
	return WriteOptions{}
}
