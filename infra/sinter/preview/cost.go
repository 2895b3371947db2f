package preview

import (
	"sinter/shared/usage"
	"sinter/shared/work"
)

// These rates are those of a function of one core that its network limits, and that has to read its outputs back.
const (
	secondsPerGiB = 36
	readsPerFile  = 2
	// writesPerFile are the start, one part and the end of an upload.
	writesPerFile = 3
)

func estimateChunk(chunk work.Plan) usage.Usage {
	if chunk.Unread {
		return usage.Usage{}
	}
	read := chunk.Read()
	written := int64(len(chunk.Kept)) + chunk.ExpectedFiles()
	return estimateRewrite(int64(read.Count+len(chunk.Deletes)), read.Bytes, written)
}

// estimateRewrite is what it takes to turn files into others, and to read those back.
func estimateRewrite(files, bytes, written int64) usage.Usage {
	seconds := secondsPerGiB * float64(bytes) / (1 << 30)
	return usage.Usage{GBSeconds: seconds * usage.OneCore / 1024, Reads: readsPerFile * (files + written), Writes: writesPerFile * written}
}
