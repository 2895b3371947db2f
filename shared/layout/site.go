package layout

import (
	"slices"
	"strings"

	"sinter/shared/objects"
)

// Site is where a table keeps its files, as canonical prefixes that end in a slash.
type Site struct {
	Location string `json:"location"`
	// Paths are the folders that its location properties name.
	Paths []string `json:"paths,omitempty"`
}

// SiteOf reads a table's site.
func SiteOf(tableLocation string, props map[string]string) Site {
	s := Site{Location: Prefix(tableLocation)}
	for _, key := range []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"} {
		if path := props[key]; path != "" {
			s.Paths = append(s.Paths, Prefix(path))
		}
	}
	return s
}

// Prefix spells a folder so that it matches no sibling whose name starts the same.
func Prefix(folder string) string { return objects.Join(objects.Canonical(folder), "") }

// Own returns where sinter may delete: the table's data and metadata folders,
// those of its paths that lie inside its location, and what the user declares.
func (s Site) Own(declared []string) Prefixes {
	all := []string{s.Location + "data/", s.Location + "metadata/"}
	for _, path := range s.Paths {
		if strings.HasPrefix(path, s.Location) {
			all = append(all, path)
		}
	}
	for _, prefix := range declared {
		all = append(all, Prefix(prefix))
	}
	slices.Sort(all)
	var own Prefixes
	for _, prefix := range all {
		if _, inside := own.Of(prefix); !inside && !climbs(prefix) {
			own = append(own, prefix)
		}
	}
	return own
}

// Overlap returns a prefix that this table shares with another, or "". Other
// tables may write to a folder above this one's, as the hashed layout does.
func (s Site) Overlap(declared []string, other Site) string {
	ours := []string{s.Location}
	for _, prefix := range declared {
		ours = append(ours, Prefix(prefix))
	}
	for i, our := range ours {
		for j, their := range append([]string{other.Location}, other.Paths...) {
			if strings.HasPrefix(their, our) {
				return their
			}
			if strings.HasPrefix(our, their) && (i > 0 || j == 0) {
				return our
			}
		}
	}
	return ""
}

// Prefixes are canonical, end in a slash, and do not hold one another.
type Prefixes []string

// Of returns the rest of a location after the prefix that holds it.
func (p Prefixes) Of(location string) (rest string, inside bool) {
	if !strings.HasPrefix(location, "s3://") {
		location = objects.Canonical(location)
	}
	for _, prefix := range p {
		if rest, found := strings.CutPrefix(location, prefix); found {
			return rest, !climbs(location)
		}
	}
	return "", false
}

// Hold reports whether a location is inside one of the prefixes.
func (p Prefixes) Hold(location string) bool {
	_, inside := p.Of(location)
	return inside
}

// climbs reports whether a file system, or a proxy, could resolve the location to somewhere else.
func climbs(location string) bool {
	return strings.Contains(location, "/../") || strings.HasSuffix(location, "/..")
}
