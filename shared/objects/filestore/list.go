package filestore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"sinter/shared/objects"
)

// List implements objects.Store. It follows no link below the prefix.
func (Store) List(ctx context.Context, prefix, after string) objects.Pages {
	return list(ctx, prefix, after, false)
}

// Uploads implements objects.Store. They are the files that a killed sinter was writing.
func (Store) Uploads(ctx context.Context, prefix string) objects.Pages {
	return list(ctx, prefix, "", true)
}

func list(ctx context.Context, prefix, after string, uploads bool) objects.Pages {
	return func(yield func([]objects.Object, error) bool) {
		w := walk{ctx: ctx, prefix: prefix, after: after, uploads: uploads, yield: yield}
		folder, _ := objects.Split(prefix)
		switch err := w.folder(folder + "/"); {
		case errors.Is(err, fs.SkipAll):
		case err != nil:
			yield(nil, err)
		default:
			yield(w.page, nil)
		}
	}
}

type walk struct {
	ctx           context.Context
	prefix, after string
	uploads       bool
	page          []objects.Object
	yield         func([]objects.Object, error) bool
}

func (w *walk) folder(location string) error {
	path, err := resolve(w.ctx, location)
	if err != nil {
		return describe("list", location, err)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return describe("list", location, err)
	}
	// A folder sorts as its name and a slash, as its files do in an object store.
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	for _, name := range names {
		var err error
		switch {
		case !strings.HasSuffix(name, "/"):
			err = w.file(location, path, name)
		case w.enters(location + name):
			err = w.folder(location + name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enters reports whether a folder can hold files that are to be listed.
func (w *walk) enters(folder string) bool {
	passed := folder <= w.after && !strings.HasPrefix(w.after, folder)
	return strings.HasPrefix(folder, w.prefix) && !passed
}

func (w *walk) file(folder, path, name string) error {
	object := objects.Object{Location: folder + name}
	if mark := strings.LastIndex(name, uploadMark); mark > 0 && name[0] == '.' {
		object.Location = folder + name[1:mark]
		object.Upload = name[mark+len(uploadMark):]
	}
	isUpload := object.Upload != ""
	if isUpload != w.uploads || !strings.HasPrefix(object.Location, w.prefix) || object.Location <= w.after {
		return nil
	}
	info, err := os.Lstat(path + name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return describe("list", folder+name, err)
	}
	object.Size = info.Size()
	object.Modified = info.ModTime()
	w.page = append(w.page, object)
	if len(w.page) < objects.MaxPage {
		return nil
	}
	page := w.page
	w.page = nil
	if !w.yield(page, nil) {
		return fs.SkipAll
	}
	return describe("list", w.prefix, w.ctx.Err())
}
