package s3

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// pyarrow, Polars and rclone ask for a key's size and then for ranges of it, and never say
// which ETag they mean. A commit in between would give them rows of two versions. So where
// a key can change, a client's ranges come from the version that it was last told of.

const (
	// rememberedDownloads takes a few MB.
	rememberedDownloads = 1 << 13
	// downloadPause is the longest pause between two requests of one download.
	downloadPause = 5 * time.Minute
)

// downloads remembers versions by a hash of the user, the client and the key.
type downloads struct {
	versions *lru.Cache[[sha256.Size]byte, toldVersion]
}

// toldVersion is the version of a key that a client is reading.
type toldVersion struct {
	path, etag string
	// isFromHead is set if the download began by asking for the size, and firstRange if it
	// began with a range.
	isFromHead bool
	firstRange string
	used       time.Time
}

func newDownloads() *downloads {
	// The constructor fails only for a size below 1.
	versions, _ := lru.New[[sha256.Size]byte, toldVersion](rememberedDownloads)
	return &downloads{versions: versions}
}

// download is one request's part in reading a key.
type download struct {
	*downloads
	id  [sha256.Size]byte
	key string
	// goesOn says that the request continues with a version, and does not begin anew.
	goesOn  bool
	version toldVersion
}

func (d *downloads) of(r *request, key string) *download {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.view.User(), r.response.Record.Client, key))
	version, isKnown := d.versions.Get(id)
	return &download{downloads: d, id: id, key: key, goesOn: isKnown && version.isContinuedBy(r), version: version}
}

func (v toldVersion) isContinuedBy(r *request) bool {
	wanted := r.Header.Get("Range")
	namesVersion := r.Header.Get("If-Match") != "" || r.Header.Get("If-Range") != ""
	if r.Method == http.MethodHead || wanted == "" || namesVersion || time.Since(v.used) > downloadPause {
		return false
	}
	first, _ := parseRange(wanted)
	return v.isFromHead || first != 0 && wanted != v.firstRange
}

// find returns the file that the request is to get.
func (d *download) find(r *request) (*vfs.Item, error) {
	if !d.goesOn {
		return findFile(r, d.key)
	}
	item, err := findFile(r, d.version.path)
	if fault.Is(err, fault.NotFound) || err == nil && r.view.ETag(item) != d.version.etag {
		return nil, errCondition
	}
	return item, err
}

// note remembers the version that is about to be sent.
func (d *download) note(r *request, item *vfs.Item) {
	if item.Path() == d.key && item.Attributes().NameLife == nodes.Forever {
		return
	}
	if !d.goesOn {
		d.version = toldVersion{path: item.Path(), etag: r.view.ETag(item), isFromHead: r.Method == http.MethodHead, firstRange: r.Header.Get("Range")}
	}
	d.version.used = time.Now()
	d.versions.Add(d.id, d.version)
}

// finish forgets a download that one request has done. Any other may go on after a pause
// that starts now.
func (d *download) finish(r *request, item *vfs.Item, err error) {
	latest, isKnown := d.versions.Peek(d.id)
	if !isKnown || latest != d.version {
		return
	}
	if err == nil && r.Method == http.MethodGet && r.Header.Get("Range") == "" {
		d.versions.Remove(d.id)
		return
	}
	d.note(r, item)
}
