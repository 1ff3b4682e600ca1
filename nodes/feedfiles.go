package nodes

import (
	"context"
	"errors"
	"io"

	"bergfs/internal/feeds"
	"bergfs/internal/render"
	"bergfs/internal/storage"
)

// deliveryDir has the files of one version of a feed, or of the changes between two.
type deliveryDir struct {
	feedNode
	delivery *feeds.Delivery
}

func newDeliveryDir(parent feedNode, name string, delivery *feeds.Delivery) *deliveryDir {
	dir := &deliveryDir{feedNode: parent.below(name, delivery.Key()), delivery: delivery}
	dir.Place = dir.fixedAt(commitTime(delivery.Version()))
	return dir
}

// IsInventory implements Inventory.
func (d *deliveryDir) IsInventory() {}

func (d *deliveryDir) List(ctx context.Context) (_ Listing, err error) {
	defer d.conceal(ctx, "", &err)
	if err := d.delivery.Check(ctx); err != nil {
		return Listing{}, err
	}
	files, err := d.delivery.Files(ctx)
	if err != nil {
		return Listing{}, err
	}
	entries := []Entry{d.entry(feeds.SumsName), d.entry(feeds.ManifestName)}
	for _, file := range files {
		entries = append(entries, d.entry(file.Name))
	}
	return sortedListing(entries), nil
}

func (d *deliveryDir) entry(name string) Entry {
	return Entry{Name: name, Type: TypeFile, ID: d.child(name).ID}
}

func (d *deliveryDir) Lookup(ctx context.Context, name string) (_ Node, err error) {
	defer d.conceal(ctx, name, &err)
	if err := d.delivery.Check(ctx); err != nil {
		return nil, err
	}
	walled := walledFile{feedNode: d.below(name), delivery: d.delivery}
	switch name {
	case feeds.SumsName:
		return newControlFile(walled, d.delivery.WriteSums), nil
	case feeds.ManifestName:
		return newControlFile(walled, d.delivery.WriteManifest), nil
	}
	file, err := d.delivery.File(ctx, name)
	if err != nil {
		return nil, err
	}
	recipe := feedRecipe{tree: d.tree, File: file}
	walled.contents = feedRows{renderedFile: &renderedFile{Place: walled.Place, recipe: recipe}, file: file}
	return &feedFile{walledFile: walled, file: file}, nil
}

// feedRecipe is the recipe for a feed's file of rows.
type feedRecipe struct {
	*feeds.File
	tree *Tree
}

func (r feedRecipe) file(ctx context.Context) (render.File, error) { return r.Rendered(ctx) }

func (r feedRecipe) checkLimit(ctx context.Context) error {
	bytes, err := r.StoredBytes(ctx, r.tree.MaxRender)
	if err != nil {
		return err
	}
	return r.tree.checkRenderLimit(r.Name, bytes, "give the feed a split, raise --max-render")
}

// feedRows streams through its feed, which notes what the control files will need.
type feedRows struct {
	*renderedFile
	file *feeds.File
}

func (r feedRows) Stream(ctx context.Context, w io.Writer) error { return r.file.Stream(ctx, w) }

// feedFile is a file of rows.
type feedFile struct {
	walledFile
	file *feeds.File
}

// Fingerprint lets a copy keep a file that a commit has not touched.
func (f *feedFile) Fingerprint(ctx context.Context) (_ string, err error) {
	defer f.conceal(ctx, "", &err)
	return f.file.Fingerprint(ctx)
}

// controlFile is SHA256SUMS or manifest.json.
type controlFile struct{ walledFile }

func newControlFile(walled walledFile, write writeFunc) *controlFile {
	walled.contents = controlText{generatedFile: walled.tree.newGeneratedFile(walled.Place, write), delivery: walled.delivery}
	return &controlFile{walledFile: walled}
}

// IsDerived tells a copy to read the file last.
func (*controlFile) IsDerived() {}

// controlText takes a pass over all of a delivery's files, so it has their limit.
type controlText struct {
	*generatedFile
	delivery *feeds.Delivery
}

func (c controlText) StatForReading(ctx context.Context) (Stat, error) { return c.Stat(ctx) }

func (c controlText) Stat(ctx context.Context) (Stat, error) {
	files, err := c.delivery.Files(ctx)
	if err != nil {
		return Stat{}, err
	}
	for _, file := range files {
		if err := (feedRecipe{File: file, tree: c.tree}).checkLimit(ctx); err != nil {
			return Stat{}, err
		}
	}
	return c.generatedFile.Stat(ctx)
}

// walledContents is a file as the tree would show it outside a feed.
type walledContents interface {
	Costly
	Streamer
}

// walledFile gives its contents only for as long as its feed allows, and conceals their errors.
type walledFile struct {
	feedNode
	delivery *feeds.Delivery
	contents walledContents
}

// Outline implements Costly.
func (f walledFile) Outline() Stat { return f.contents.Outline() }

func (f walledFile) Stat(ctx context.Context) (Stat, error) { return f.stat(ctx, f.contents.Stat) }

// StatForReading implements Costly.
func (f walledFile) StatForReading(ctx context.Context) (Stat, error) {
	return f.stat(ctx, f.contents.StatForReading)
}

func (f walledFile) stat(ctx context.Context, stat func(context.Context) (Stat, error)) (_ Stat, err error) {
	defer f.conceal(ctx, "", &err)
	if err := f.delivery.Check(ctx); err != nil {
		return f.Outline(), err
	}
	return stat(ctx)
}

func (f walledFile) Open(ctx context.Context, stat Stat) (_ storage.File, err error) {
	defer f.conceal(ctx, "", &err)
	if err := f.delivery.Check(ctx); err != nil {
		return nil, err
	}
	contents, err := f.contents.Open(ctx, stat)
	if err != nil {
		return nil, err
	}
	return &walledReader{File: contents, node: f.feedNode}, nil
}

// Stream implements Streamer.
func (f walledFile) Stream(ctx context.Context, w io.Writer) error {
	output := &walledWriter{output: w, feed: f.feed}
	err := f.delivery.Check(ctx)
	if err == nil {
		err = f.contents.Stream(ctx, output)
	}
	// A full disk or a closed pipe is the caller's own error.
	if err != nil && output.err != nil {
		return output.err
	}
	return f.feed.Conceal(ctx, f.path, err)
}

// walledReader is an open file, which a reload can cut off. It hides the methods by which a
// kernel could be given the bytes to read by itself.
type walledReader struct {
	storage.File
	node feedNode
}

func (r *walledReader) ReadAt(ctx context.Context, p []byte, offset int64) (count int, err error) {
	if err = r.node.feed.Check(); err == nil {
		count, err = r.File.ReadAt(ctx, p, offset)
	}
	if errors.Is(err, io.EOF) && offset+int64(count) >= r.Size() {
		return count, io.EOF
	}
	return count, r.node.feed.Conceal(ctx, r.node.path, err)
}

// walledWriter ends a stream when its feed is revoked.
type walledWriter struct {
	output io.Writer
	feed   *feeds.Feed
	// err is the output's.
	err error
}

func (w *walledWriter) Write(p []byte) (count int, err error) {
	if err := w.feed.Check(); err != nil {
		return 0, err
	}
	count, w.err = w.output.Write(p)
	return count, w.err
}
