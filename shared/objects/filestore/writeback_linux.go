package filestore

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on a range, which leaves less for the final sync. That sync reports any failure.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
