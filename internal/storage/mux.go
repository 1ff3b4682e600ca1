package storage

import "context"

// Mux is a Store that sends local locations to one store and the rest to another.
type Mux struct{ Local, Remote Store }

func (m Mux) pick(location string) Store {
	if Parse(location).IsLocal() {
		return m.Local
	}
	return m.Remote
}

// Stat implements Store.
func (m Mux) Stat(ctx context.Context, location string) (Info, error) {
	return m.pick(location).Stat(ctx, location)
}

// List implements Store.
func (m Mux) List(ctx context.Context, dir string) ([]Entry, error) {
	return m.pick(dir).List(ctx, dir)
}

// ReadAll implements Store.
func (m Mux) ReadAll(ctx context.Context, object Object, limit int64) ([]byte, error) {
	return m.pick(object.Location).ReadAll(ctx, object, limit)
}

// Open implements Store.
func (m Mux) Open(ctx context.Context, object Object) (File, error) {
	return m.pick(object.Location).Open(ctx, object)
}
