package s3

import (
	"cmp"
	"encoding/xml"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

// maxKeys is the most on one page, as in S3.
const maxKeys = 1000

// listRequest is ListObjects of either version.
type listRequest struct {
	isV2              bool
	prefix, delimiter string
	limit             int
	isEscaped         bool
}

func parseListRequest(query url.Values) (listRequest, error) {
	asked := listRequest{
		isV2:      query.Get("list-type") == "2",
		prefix:    query.Get("prefix"),
		delimiter: query.Get("delimiter"),
		isEscaped: query.Get("encoding-type") == "url",
	}
	limit, err := strconv.ParseUint(cmp.Or(query.Get("max-keys"), strconv.Itoa(maxKeys)), 10, 64)
	asked.limit = int(min(limit, maxKeys))
	switch {
	case err != nil:
		return asked, fault.Invalid.Errorf("max-keys is not a count").WithRemedy("give a number from 0 to %d", maxKeys)
	case query.Get("encoding-type") != "" && !asked.isEscaped:
		return asked, fault.Invalid.Errorf("the encoding-type is unknown").WithRemedy("give url, or none")
	case len(asked.prefix) > access.MaxPathBytes:
		return asked, fault.Invalid.Errorf("the prefix is longer than %d bytes", access.MaxPathBytes).WithRemedy("shorten its filter")
	}
	return asked, nil
}

func (l listRequest) spell(key string) string {
	if l.isEscaped {
		return escapeKey(key)
	}
	return key
}

type listResult struct {
	XMLName      xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ ListBucketResult"`
	Name         string
	Prefix       string
	Delimiter    string `xml:",omitempty"`
	MaxKeys      int
	EncodingType string `xml:",omitempty"`
	IsTruncated  bool

	// Version 1 has these.
	Marker     *string
	NextMarker string `xml:",omitempty"`

	// Version 2 has these.
	KeyCount              *int
	StartAfter            string `xml:",omitempty"`
	ContinuationToken     string `xml:",omitempty"`
	NextContinuationToken string `xml:",omitempty"`

	Contents       []listedObject
	CommonPrefixes []listedPrefix
}

type listedObject struct {
	Key          string
	LastModified string
	ETag         string
	Size         int64
	StorageClass string
}

type listedPrefix struct{ Prefix string }

func (h *Handler) serveListing(r *request) error {
	asked, err := parseListRequest(r.query)
	if err != nil {
		return err
	}
	// The access log has no query, and the prefix is what was read.
	r.response.Record.Operation = "LIST"
	r.response.Record.Path = "/" + Bucket + "/" + escapeKey(asked.prefix)
	from, err := h.positionOf(r, asked)
	if err != nil {
		return err
	}
	p := &page{view: r.view, windows: h.windows, delimiter: asked.delimiter, limit: asked.limit, position: from}
	if err := p.fill(r.Context()); err != nil {
		return err
	}
	result, err := resultOf(r, asked, p)
	if err != nil {
		return err
	}
	h.downloads.noteListed(r, p.keys)
	switch {
	case !asked.isV2:
		result.Marker = new(asked.spell(r.query.Get("marker")))
		if p.isTruncated {
			result.NextMarker = asked.spell(p.after)
			h.markers.remember(r, asked, p.position)
		}
	default:
		result.KeyCount = new(len(p.keys))
		result.StartAfter = asked.spell(r.query.Get("start-after"))
		result.ContinuationToken = r.query.Get("continuation-token")
		if p.isTruncated {
			result.NextContinuationToken = p.token()
		}
	}
	return writeXML(r.response, result)
}

func (h *Handler) positionOf(r *request, asked listRequest) (position, error) {
	if !asked.isV2 {
		return h.markers.recall(r, asked), nil
	}
	if token := r.query.Get("continuation-token"); token != "" {
		return parseToken(token, asked.prefix)
	}
	return position{prefix: asked.prefix, after: r.query.Get("start-after")}, nil
}

func resultOf(r *request, asked listRequest, p *page) (*listResult, error) {
	result := &listResult{
		Name:         Bucket,
		Prefix:       asked.spell(asked.prefix),
		Delimiter:    asked.spell(asked.delimiter),
		MaxKeys:      asked.limit,
		EncodingType: r.query.Get("encoding-type"),
		IsTruncated:  p.isTruncated,
	}
	for _, listed := range p.keys {
		key := asked.spell(listed.key)
		// The encoder would put another character there, and so name another key.
		if !utf8.ValidString(key) || strings.ContainsFunc(key, isBarredFromXML) {
			return nil, fault.Invalid.Errorf("the key %q cannot be written in XML", key).WithRemedy("list with encoding-type=url")
		}
		if listed.isPrefix {
			result.CommonPrefixes = append(result.CommonPrefixes, listedPrefix{Prefix: key})
			continue
		}
		attributes := listed.file.Attributes()
		result.Contents = append(result.Contents, listedObject{
			Key:          key,
			LastModified: attributes.ModTime.UTC().Truncate(time.Second).Format(timeLayout),
			ETag:         r.view.ETag(listed.file),
			Size:         attributes.Size,
			StorageClass: "STANDARD",
		})
	}
	return result, nil
}

func isBarredFromXML(c rune) bool {
	return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
}
