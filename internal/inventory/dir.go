package inventory

import (
	"context"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/sorted"
)

// isKeyable reports whether names can be looked for. One with a separator in it could
// pass for several.
func isKeyable(dirs []string) bool {
	for _, dir := range dirs {
		if strings.ContainsAny(dir, fileStart+dirEnd) {
			return false
		}
	}
	return true
}

// HasDir reports whether there is a file at or below a path. The top always exists.
func (t *Tree) HasDir(dirs []string) (bool, error) {
	if len(dirs) == 0 {
		return true, nil
	}
	if len(dirs) > len(t.levels) || !isKeyable(dirs) {
		return false, nil
	}
	return t.levels[len(dirs)-1].Cursor().Find(dirKey(dirs))
}

// File finds a file by name, or returns nil. The entry has no DeleteDetails.
func (t *Tree) File(dirs []string, name string) (*iceberg.Entry, error) {
	cursor := t.files.Cursor()
	found, err := cursor.Find(dirKey(dirs) + fileStart + name)
	if !found {
		return nil, err
	}
	decoder := decoder{shapes: &t.packer.shapes}
	entry, _ := decoder.decode(cursor.Key, cursor.Value)
	return entry, nil
}

// Dir is a directory's subdirectories and then its files, each sorted by name. It is
// safe for concurrent use, and is quickest when read in order.
type Dir struct {
	// tree is held so that a cache can find it again, however large it is.
	tree      *Tree
	keyLength int
	dirs      sorted.Range
	files     sorted.Range

	mu                    sync.Mutex
	dirCursor, fileCursor *sorted.Cursor
	path                  []byte
}

// Dir returns what is in a directory.
func (t *Tree) Dir(dirs []string) (*Dir, error) {
	key := dirKey(dirs)
	files, err := t.files.WithPrefix(key + fileStart)
	if err != nil {
		return nil, err
	}
	dir := &Dir{tree: t, keyLength: len(key), files: files, fileCursor: t.files.Cursor()}
	if len(dirs) < len(t.levels) {
		level := t.levels[len(dirs)]
		dir.dirCursor = level.Cursor()
		dir.dirs, err = level.WithPrefix(key)
	}
	return dir, err
}

// Len counts the subdirectories and the files.
func (d *Dir) Len() int { return d.dirs.Len() + d.files.Len() }

// Member is a subdirectory or a file.
type Member struct {
	Name  string
	IsDir bool
	// ID is what the Identifier said of a file.
	ID uint64
}

// Identifier numbers a file by its entry's fields. It must not keep the path.
type Identifier func(snapshotID int64, path []byte) uint64

// At returns a member by its index.
func (d *Dir) At(i int, identify Identifier) (Member, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i < d.dirs.Len() {
		if err := d.dirCursor.Read(d.dirs.Start + i); err != nil {
			return Member{}, err
		}
		key := d.dirCursor.Key
		return Member{Name: string(key[d.keyLength : len(key)-len(dirEnd)]), IsDir: true}, nil
	}
	if err := d.fileCursor.Read(d.files.Start + i - d.dirs.Len()); err != nil {
		return Member{}, err
	}
	key := d.fileCursor.Key
	r := parseRecord(key, d.fileCursor.Value)
	d.path = append(append(d.path[:0], r.pathStart...), r.pathEnd...)
	return Member{Name: string(key[d.keyLength+len(fileStart):]), ID: identify(r.snapshotID, d.path)}, nil
}

// EachName visits the members' names in order. A name is valid during the call.
func (d *Dir) EachName(visit func(name []byte) error) error {
	err := d.dirs.Each(context.Background(), func(key, _ []byte) error {
		return visit(key[d.keyLength : len(key)-len(dirEnd)])
	})
	if err != nil {
		return err
	}
	return d.files.Each(context.Background(), func(key, _ []byte) error {
		return visit(key[d.keyLength+len(fileStart):])
	})
}
