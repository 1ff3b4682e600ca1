package s3

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// pyarrow, Polars and rclone learn a key's size, by asking or from a listing, and then read
// ranges of it, and never say which ETag they mean. A commit in between would give them rows
// of two versions, or only the start of one. So where a key can change, a client's ranges
// come from the version that it was last told of.

const (
	// Each of these takes a few MB.
	rememberedDownloads = 1 << 13
	rememberedListed    = 1 << 13
	// downloadPause is the longest pause between two requests of one download.
	downloadPause = 5 * time.Minute
)

// downloadID is a hash of the user, the client and the key.
type downloadID [sha256.Size]byte

func idOf(r *request, key string) downloadID {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.view.User(), r.response.Record.Client, key))
}

// downloads keeps what was listed apart, so that a listing disturbs no running download.
type downloads struct {
	versions *lru.Cache[downloadID, toldVersion]
	listings *lru.Cache[downloadID, listedVersion]
}

// listedVersion is the version of a key that a client has last seen in a listing.
type listedVersion struct {
	toldVersion
	size int64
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
	versions, _ := lru.New[downloadID, toldVersion](rememberedDownloads)
	listings, _ := lru.New[downloadID, listedVersion](rememberedListed)
	return &downloads{versions: versions, listings: listings}
}

func canChange(key string, item *vfs.Item) bool {
	return item.Path() != key || item.Attributes().NameLife != nodes.Forever
}

// noteListed remembers the versions whose sizes a page gives.
func (d *downloads) noteListed(r *request, keys []listedKey) {
	for _, listed := range keys {
		if !listed.isPrefix && canChange(listed.key, listed.file) {
			version := toldVersion{path: listed.file.Path(), etag: r.view.ETag(listed.file), used: time.Now()}
			d.listings.Add(idOf(r, listed.key), listedVersion{toldVersion: version, size: listed.file.Attributes().Size})
		}
	}
}

// download is one request's part in reading a key.
type download struct {
	*downloads
	id  downloadID
	key string
	// goesOn says that the request continues with a version, and does not begin anew.
	goesOn  bool
	version toldVersion
}

func (d *downloads) of(r *request, key string) *download {
	id := idOf(r, key)
	version, isKnown := d.versions.Get(id)
	return &download{downloads: d, id: id, key: key, goesOn: isKnown && version.isContinuedBy(r), version: version}
}

// appliesTo reports whether a request is for a range, and leaves its version to the server.
func (v toldVersion) appliesTo(r *request) bool {
	namesVersion := r.Header.Get("If-Match") != "" || r.Header.Get("If-Range") != ""
	return r.Method == http.MethodGet && r.Header.Get("Range") != "" && !namesVersion && time.Since(v.used) <= downloadPause
}

func (v toldVersion) isContinuedBy(r *request) bool {
	wanted := r.Header.Get("Range")
	first, _ := parseRange(wanted)
	return v.appliesTo(r) && (v.isFromHead || first != 0 && wanted != v.firstRange)
}

func (v toldVersion) find(r *request) (*vfs.Item, error) {
	item, err := findFile(r, v.path)
	if fault.Is(err, fault.NotFound) || err == nil && r.view.ETag(item) != v.etag {
		return nil, errCondition
	}
	return item, err
}

// find returns the file that the request is to get.
func (d *download) find(r *request) (*vfs.Item, error) {
	listed, isListed := d.listings.Get(d.id)
	if isListed && listed.appliesTo(r) && (!d.goesOn || d.beginsAnew(r, listed)) {
		d.goesOn = false
		return listed.find(r)
	}
	if d.goesOn {
		return d.version.find(r)
	}
	return findFile(r, d.key)
}

// beginsAnew reports whether a range is the first of a later version that has been listed.
// A reader begins at the start of a file, or with a footer that ends where the listing said.
func (d *download) beginsAnew(r *request, listed listedVersion) bool {
	first, last := parseRange(r.Header.Get("Range"))
	switch {
	case listed.etag == d.version.etag:
		return false
	case first == 0:
		return true
	case first < 0 || last != listed.size-1:
		return false
	}
	item, err := d.version.find(r)
	if err == nil {
		item, err = statFile(r, item)
	}
	return errors.Is(err, errCondition) || err == nil && item.Attributes().Size != listed.size
}

// note remembers the version that is about to be sent.
func (d *download) note(r *request, item *vfs.Item) {
	if !canChange(d.key, item) {
		return
	}
	if !d.goesOn {
		d.version = toldVersion{path: item.Path(), etag: r.view.ETag(item), isFromHead: r.Method == http.MethodHead, firstRange: r.Header.Get("Range")}
		// A client that has been told of a later version is never taken back to the listed one.
		listed, isListed := d.listings.Peek(d.id)
		if isListed && listed.etag != d.version.etag {
			d.listings.Remove(d.id)
		}
	}
	d.version.used = time.Now()
	d.versions.Add(d.id, d.version)
}

// finish forgets a download that one request has done. Any other may go on after a pause
// that starts now.
func (d *download) finish(r *request, err error) {
	latest, isKnown := d.versions.Peek(d.id)
	if !isKnown || latest != d.version {
		return
	}
	if err == nil && r.Method == http.MethodGet && r.Header.Get("Range") == "" {
		d.versions.Remove(d.id)
		return
	}
	d.version.used = time.Now()
	d.versions.Add(d.id, d.version)
}
