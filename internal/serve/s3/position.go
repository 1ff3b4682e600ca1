package s3

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
)

const (
	rememberedMarkers = 1 << 12
	// markerLife is the longest pause between two pages of a listing of version 1.
	markerLife = 15 * time.Minute
)

var errToken error = fault.Invalid.Errorf("the continuation token is not one of this listing").WithRemedy("list again from the start")

// position is how far a listing has come.
type position struct {
	prefix string
	// after is the last key that has been listed.
	after string
	// dir is where the prefix's links led on the first page, so that all pages are of one
	// version. It is "" until then.
	dir string
}

// token needs no secret, since the directory is looked up again as its user.
func (p position) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.prefix + "\x00" + p.dir + "\x00" + p.after))
}

func parseToken(token, prefix string) (position, error) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	fields := strings.Split(string(text), "\x00")
	if err != nil || len(fields) != 3 || fields[0] != prefix && fields[0] != prefix+"/" {
		return position{}, errToken
	}
	return position{prefix: fields[0], dir: fields[1], after: fields[2]}, nil
}

// markers stand in for tokens in version 1, whose clients send back only the last key.
type markers struct {
	positions *lru.Cache[[sha256.Size]byte, markedPosition]
}

type markedPosition struct {
	position
	marked time.Time
}

func newMarkers() *markers {
	// The constructor fails only for a size below 1.
	positions, _ := lru.New[[sha256.Size]byte, markedPosition](rememberedMarkers)
	return &markers{positions: positions}
}

func markerID(r *request, asked listRequest, marker string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", r.view.User(), r.response.Record.Client, asked.prefix, asked.delimiter, marker))
}

func (m *markers) remember(r *request, asked listRequest, reached position) {
	m.positions.Add(markerID(r, asked, reached.after), markedPosition{position: reached, marked: time.Now()})
}

func (m *markers) recall(r *request, asked listRequest) position {
	marker := r.query.Get("marker")
	known, isKnown := m.positions.Get(markerID(r, asked, marker))
	if isKnown && time.Since(known.marked) < markerLife {
		return known.position
	}
	return position{prefix: asked.prefix, after: marker}
}
