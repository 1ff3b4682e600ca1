package nodes

import (
	"context"

	"bergfs/internal/storage"
)

// text is a file whose contents are at hand.
type text struct {
	Place
	contents []byte
}

func textItem(dir Place, name, contents string) item {
	return item{name: name, node: &text{dir.child(name), []byte(contents)}}
}

func (t *text) Stat(context.Context) (Stat, error) {
	return Stat{Size: int64(len(t.contents)), ModTime: t.ModTime}, nil
}

func (t *text) Open(context.Context, Stat) (storage.File, error) {
	return storage.Bytes(t.contents), nil
}

// failed is a file that is known to exist, but cannot be had.
type failed struct {
	Place
	err error
}

func (f *failed) Stat(context.Context) (Stat, error)               { return Stat{}, f.err }
func (f *failed) Open(context.Context, Stat) (storage.File, error) { return nil, f.err }
