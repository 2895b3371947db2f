//go:build !linux

package filestore

import "os"

func startWriteback(*os.File, int64, int64) {}
