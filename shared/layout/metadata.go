package layout

import (
	"regexp"
	"strconv"
	"strings"
)

var versionPrefix = regexp.MustCompile(`/v?(\d{1,9})[-.][^/]*$`)

// IsMetadataFile reports whether a location is named as a table's metadata file.
func IsMetadataFile(location string) bool {
	return strings.HasSuffix(location, ".metadata.json") || strings.HasSuffix(location, ".metadata.json.gz")
}

// MetadataVersion returns the number that a metadata file's name starts with, or -1.
func MetadataVersion(location string) int {
	m := versionPrefix.FindStringSubmatch(location)
	if m == nil || uuidName.MatchString(location) {
		return -1
	}
	version, _ := strconv.Atoi(m[1])
	return version
}

// uuidName is a name that is only a UUID, whose first group may happen to be all digits.
var uuidName = regexp.MustCompile(`/\d{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.[^/]*$`)
