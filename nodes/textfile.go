package nodes

import (
	"context"

	"bergfs/internal/storage"
)

// textFile is a file whose contents are at hand.
type textFile struct {
	Place
	contents []byte
}

func textMember(dir Place, name, contents string) member {
	return member{name: name, node: &textFile{dir.child(name), []byte(contents)}}
}

func (t *textFile) Stat(context.Context) (Stat, error) {
	return Stat{Size: int64(len(t.contents)), ModTime: t.ModTime}, nil
}

func (t *textFile) Open(context.Context, Stat) (storage.File, error) {
	return storage.Bytes(t.contents), nil
}

// failedFile is a file that is known to exist, but cannot be had.
type failedFile struct {
	Place
	err error
}

func (f *failedFile) Stat(context.Context) (Stat, error)               { return Stat{}, f.err }
func (f *failedFile) Open(context.Context, Stat) (storage.File, error) { return nil, f.err }
