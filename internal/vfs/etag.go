package vfs

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"bergfs/internal/rows"
	"bergfs/nodes"
)

const (
	// etagBytes gives 24 characters.
	etagBytes = 18
	// etagSuffix keeps S3 clients from taking the tag for an MD5 sum of the contents.
	etagSuffix = "-1"
)

// ETag returns a strong entity tag, in its quotes. One release gives the same tag on every
// host and run. A costly file has its tag before it is sized; any other needs Stat first.
func (f *FS) ETag(item *Item) string {
	place := item.node.Info()
	stat := item.stat
	if costly, isCostly := item.node.(nodes.Costly); isCostly {
		stat = costly.Outline()
	} else if place.Life == nodes.Forever {
		// A snapshot's files are never rewritten, and a store's version of one differs
		// between copies and may be unknown until the file is opened.
		stat.Version = ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %d %q %d", f.options.Release, rows.RendererVersion, place.ID, stat.Version, stat.Size))
	return `"` + base64.RawURLEncoding.EncodeToString(sum[:etagBytes]) + etagSuffix + `"`
}
