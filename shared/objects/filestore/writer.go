package filestore

import (
	"errors"
	"os"
	"path/filepath"
)

const (
	// Writes of whole, aligned blocks let the kernel cache a file in large pages, which are cheaper to fill and to read.
	blockBytes = 256 << 10
	// writebackBytes are handed to the disk at a time.
	writebackBytes = 8 << 20
)

type writer struct {
	file *os.File
	path string
	// pending is less than a block.
	pending []byte
	// The disk has been started on so many of the written bytes.
	written, started int64
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.add(p); err != nil {
		return 0, describe("write", w.path, err)
	}
	return len(p), nil
}

func (w *writer) add(data []byte) error {
	if len(w.pending) > 0 {
		n := min(len(data), blockBytes-len(w.pending))
		w.pending = append(w.pending, data[:n]...)
		data = data[n:]
		if len(w.pending) < blockBytes {
			return nil
		}
		if err := w.write(w.pending); err != nil {
			return err
		}
	}
	whole := len(data) - len(data)%blockBytes
	w.pending = append(w.pending[:0], data[whole:]...)
	return w.write(data[:whole])
}

func (w *writer) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	n, err := w.file.Write(data)
	w.written += int64(n)
	if full := w.written - w.written%writebackBytes; full > w.started {
		startWriteback(w.file, w.started, full-w.started)
		w.started = full
	}
	return err
}

func (w *writer) Finish() error { return describe("write", w.path, w.finish()) }

// finish syncs the file and its folder, because a commit will point at it.
func (w *writer) finish() error {
	if err := errors.Join(w.write(w.pending), w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	if err := os.Rename(w.file.Name(), w.path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(w.path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func (w *writer) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
