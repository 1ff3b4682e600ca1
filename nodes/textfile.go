package nodes

import (
	"context"

	"bergfs/internal/storage"
)

// textFile is a file whose contents are already in memory.
type textFile struct {
	Place
	contents []byte
}

func textMember(dir Place, name, contents string) member {
	return member{name: name, node: &textFile{Place: dir.child(name), contents: []byte(contents)}}
}

func (f *textFile) Stat(context.Context) (Stat, error) {
	return Stat{Size: int64(len(f.contents)), ModTime: f.ModTime}, nil
}

func (f *textFile) Open(context.Context, Stat) (storage.File, error) {
	return storage.Bytes(f.contents), nil
}

// failedFile is a file that is known to exist, but cannot be read.
type failedFile struct {
	Place
	err error
}

func (f *failedFile) Stat(context.Context) (Stat, error)               { return Stat{}, f.err }
func (f *failedFile) Open(context.Context, Stat) (storage.File, error) { return nil, f.err }
