package objects

import (
	"fmt"
	"strings"
)

// S3Schemes are the schemes under which engines address an S3 API.
var S3Schemes = []string{"s3", "s3a", "s3n", "cosn"}

// SplitS3 returns the bucket and key of a location under any of S3Schemes.
func SplitS3(location string) (bucket, key string, ok bool) {
	scheme, rest, found := strings.Cut(location, "://")
	if !found {
		return "", "", false
	}
	for _, alias := range S3Schemes {
		if strings.EqualFold(scheme, alias) {
			bucket, key, _ = strings.Cut(rest, "/")
			return bucket, key, bucket != ""
		}
	}
	return "", "", false
}

// LocalPath returns the path of a file:///p, file:/p or /p location.
func LocalPath(location string) (path string, ok bool) {
	for _, prefix := range []string{"file://localhost", "file://", "file:", ""} {
		if path, found := strings.CutPrefix(location, prefix); found {
			return path, strings.HasPrefix(path, "/")
		}
	}
	return "", false
}

// Canonical gives one spelling to the scheme aliases of a location.
func Canonical(location string) string {
	if bucket, key, ok := SplitS3(location); ok {
		return "s3://" + bucket + "/" + key
	}
	if path, ok := LocalPath(location); ok {
		return "file://" + path
	}
	return location
}

// Join appends a name to a folder.
func Join(folder, name string) string { return strings.TrimRight(folder, "/") + "/" + name }

// Split returns the folder of a location and the last part of its key.
func Split(location string) (folder, name string) {
	slash := strings.LastIndexByte(location, '/')
	return location[:max(slash, 0)], location[slash+1:]
}

// BatchName is what an error calls the objects of one request.
func BatchName(locations []string) string {
	switch len(locations) {
	case 0:
		return "no files"
	case 1:
		return locations[0]
	}
	return fmt.Sprintf("%s and %d more", locations[0], len(locations)-1)
}
