package sftp

import (
	"context"
	"fmt"
	"math"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"bergfs/internal/plaintext"
	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// maxListingBytes is a reply that every client in use takes.
	maxListingBytes = 64 << 10
	// entryBytes is more than an entry takes beside its name, which it has twice.
	entryBytes = 120

	hasSize        = 1
	hasPermissions = 4
	hasTimes       = 8
)

// standIn describes a path that could not be looked up.
var standIn = vfs.Attributes{Type: nodes.TypeDir}

// modes have each type's bits, as in a mount, and how ls spells them.
var modes = map[nodes.Type]struct {
	bits uint32
	text string
}{
	nodes.TypeFile: {bits: unix.S_IFREG | 0o444, text: "-r--r--r--"},
	nodes.TypeDir:  {bits: unix.S_IFDIR | 0o555, text: "dr-xr-xr-x"},
	nodes.TypeLink: {bits: unix.S_IFLNK | 0o777, text: "lrwxrwxrwx"},
}

func (r reply) attributes(attributes vfs.Attributes) reply {
	seconds := uint32(min(max(attributes.ModTime.Unix(), 0), math.MaxUint32))
	r = r.uint32(hasSize | hasPermissions | hasTimes).uint64(uint64(attributes.Size))
	return r.uint32(modes[attributes.Type].bits).uint32(seconds).uint32(seconds)
}

// directory is a listing, and how much of it has been sent.
type directory struct {
	view    *access.View
	guesses *guesses
	item    *vfs.Item
	listing nodes.Listing
	sent    int
}

func (s *session) openDirectory(ctx context.Context, item *vfs.Item) (*directory, error) {
	listing, err := s.view.List(ctx, item)
	if err != nil {
		return nil, err
	}
	item, err = s.view.Stat(ctx, item)
	if err != nil {
		return nil, err
	}
	return &directory{view: s.view, guesses: s.guesses, item: item, listing: listing}, nil
}

// next returns the reply with the next entries. It sizes only those.
func (d *directory) next(ctx context.Context, id uint32) (reply, error) {
	var entries []nodes.Entry
	for bytes := 0; d.sent+len(entries) < d.listing.Len && bytes < maxListingBytes; {
		entry := d.listing.At(d.sent + len(entries))
		entries = append(entries, entry)
		bytes += entryBytes + len(entry.Name) + len(plaintext.Escape(entry.Name))
	}
	if len(entries) == 0 {
		return nil, errEnd
	}
	described, err := d.view.Describe(ctx, d.item, entries, access.AllSizes)
	if err != nil {
		return nil, err
	}
	answer := newReply(packetName, id).uint32(uint32(len(described)))
	now := time.Now()
	for _, entry := range described {
		if entry.Type == nodes.TypeFile && !entry.HasSize {
			d.guesses.note(path.Join(d.item.Path(), entry.Name))
		}
		attributes := d.attributesOf(ctx, entry)
		answer = answer.text(entry.Name).text(longName(entry.Name, attributes, now)).attributes(attributes)
	}
	d.sent += len(entries)
	return answer, nil
}

// attributesOf gives a directory its parent's time, as its own can cost reading a table.
// A snapshot's costs nothing, and people sort by it.
func (d *directory) attributesOf(ctx context.Context, entry access.Described) vfs.Attributes {
	if entry.Item != nil {
		return entry.Item.Attributes()
	}
	if entry.Type == nodes.TypeDir && d.item.Name() == "snapshots" {
		snapshot, err := d.view.Find(ctx, d.item, entry.Name)
		if err == nil {
			return snapshot.Attributes()
		}
	}
	attributes := vfs.Attributes{Type: entry.Type, ModTime: d.item.Attributes().ModTime}
	if entry.Type == nodes.TypeFile {
		// Tools do not open an empty file, and so would never meet its error.
		attributes.Size = 1
	}
	return attributes
}

// longName is the line of ls -l that some clients show as it is.
func longName(name string, attributes vfs.Attributes, now time.Time) string {
	const halfYear = 182 * 24 * time.Hour
	layout := "Jan _2 15:04"
	if now.Sub(attributes.ModTime).Abs() > halfYear {
		layout = "Jan _2  2006"
	}
	when := attributes.ModTime.UTC().Format(layout)
	return fmt.Sprintf("%s   1 bergfs   bergfs   %12d %s %s", modes[attributes.Type].text, attributes.Size, when, plaintext.Escape(name))
}
