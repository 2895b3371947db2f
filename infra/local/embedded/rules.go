package embedded

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Rules are what a bucket on AWS can do, and gofakes3 cannot. Objects are named by their s3:// locations.
type Rules struct {
	// ObjectLock refuses an upload without a checksum, as a bucket with a default retention does.
	ObjectLock bool
	// NoChecksums ignores the CRC of an upload and reports none, as older stores do.
	NoChecksums bool
	// Archived has the storage class of each object that cannot be read, or its tier if that ends in _ACCESS.
	Archived map[string]string
	// Locked objects cannot be deleted.
	Locked map[string]bool

	created sync.Map
}

// Obey puts rules before the server. They must not change while it is in use.
func (s *S3) Obey(rules *Rules) { s.rules.Store(rules) }

// Created returns the headers of the request that created each object, or began its upload.
func (rules *Rules) Created() map[string]http.Header {
	all := map[string]http.Header{}
	for location, header := range rules.created.Range {
		all[location.(string)] = header.(http.Header)
	}
	return all
}

func (rules *Rules) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	location := "s3:/" + r.URL.Path
	query := r.URL.Query()
	switch archive := rules.Archived[location]; {
	case r.Method == http.MethodPut && rules.ObjectLock && r.Header.Get("Content-MD5")+r.Header.Get(checksumHeader) == "":
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, http.StatusBadRequest, "InvalidRequest",
			"<Message>Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters</Message>")
	case r.Method == http.MethodGet && (archive == "ARCHIVE_ACCESS" || archive == "DEEP_ARCHIVE_ACCESS"):
		refuse(w, http.StatusForbidden, "InvalidObjectState", "<StorageClass>INTELLIGENT_TIERING</StorageClass><AccessTier>"+archive+"</AccessTier>")
	case r.Method == http.MethodGet && archive != "":
		refuse(w, http.StatusForbidden, "InvalidObjectState", "<StorageClass>"+archive+"</StorageClass>")
	case r.Method == http.MethodDelete && rules.Locked[location]:
		refuse(w, http.StatusForbidden, "AccessDenied", "<Message>"+lockedMessage+"</Message>")
	case r.Method == http.MethodPost && query.Has("delete"):
		rules.deleteUnlocked(w, r, next)
	case r.Method == http.MethodPut && !query.Has("uploadId"), r.Method == http.MethodPost && query.Has("uploads"):
		rules.created.Store(location, r.Header.Clone())
		next.ServeHTTP(w, r)
	default:
		next.ServeHTTP(w, r)
	}
}

const lockedMessage = "Access Denied because object protected by object lock."

func refuse(w http.ResponseWriter, status int, code, more string) {
	http.Error(w, "<Error><Code>"+code+"</Code>"+more+"</Error>", status)
}

// deleteUnlocked answers 200, and names each locked object as an error.
func (rules *Rules) deleteUnlocked(w http.ResponseWriter, r *http.Request, next http.Handler) {
	type object struct{ Key, Code, Message string }
	var asked, allowed struct {
		XMLName xml.Name `xml:"Delete"`
		Object  []struct{ Key string }
	}
	var result struct {
		XMLName xml.Name `xml:"DeleteResult"`
		Error   []object
	}
	_ = xml.NewDecoder(r.Body).Decode(&asked)
	for _, o := range asked.Object {
		if rules.Locked[fmt.Sprintf("s3:/%s/%s", r.URL.Path, o.Key)] {
			result.Error = append(result.Error, object{o.Key, "AccessDenied", lockedMessage})
		} else {
			allowed.Object = append(allowed.Object, o)
		}
	}
	body, _ := xml.Marshal(allowed)
	next.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), bytes.NewReader(body)))
	_ = xml.NewEncoder(w).Encode(result)
}
