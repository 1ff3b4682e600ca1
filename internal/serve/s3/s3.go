// Package s3 serves the tree as one read-only bucket, in path style. A key is a path.
package s3

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
)

const (
	// Bucket is the name of the only bucket.
	Bucket = "bergfs"
	// Region is the one that the server names. It takes signatures for any.
	Region = "us-east-1"

	healthPath = "/healthz"
	timeLayout = "2006-01-02T15:04:05.000Z"
)

// otherResources are the parameters that ask for something else than keys or bytes.
var otherResources = []string{
	"accelerate", "acl", "analytics", "attributes", "cors", "encryption", "intelligent-tiering", "inventory", "legal-hold",
	"lifecycle", "logging", "metrics", "notification", "object-lock", "ownershipControls", "policy", "policyStatus",
	"publicAccessBlock", "replication", "requestPayment", "retention", "session", "tagging", "torrent", "uploadId", "uploads",
	"versioning", "versions", "website",
}

var (
	errReadOnly     = refuse(http.StatusForbidden, "AccessDenied", "this server is read-only", "write to another place")
	errNoSuchBucket = refuse(http.StatusNotFound, "NoSuchBucket", "there is no such bucket", "use the bucket "+Bucket+", in path style")
)

// Handler implements httpserver.Handler.
type Handler struct {
	gate      *access.Gate
	started   time.Time
	windows   *windows
	markers   *markers
	downloads *downloads
}

// New returns a handler.
func New(gate *access.Gate) *Handler {
	return &Handler{gate: gate, started: time.Now(), windows: newWindows(), markers: newMarkers(), downloads: newDownloads()}
}

// request is one that has been let in.
type request struct {
	*http.Request
	response *httpserver.Response
	view     *access.View
	query    url.Values
}

// Serve implements httpserver.Handler.
func (h *Handler) Serve(w *httpserver.Response, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("Cache-Control", "no-store")
	if err := h.serve(w, r); err != nil {
		h.fail(w, r, err)
	}
}

func (h *Handler) serve(w *httpserver.Response, r *http.Request) error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return errReadOnly
	}
	if r.URL.Path == healthPath {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "ok")
		return nil
	}
	if err := w.CheckHost(r); err != nil {
		return &refusal{status: http.StatusMisdirectedRequest, code: "InvalidRequest", cause: err}
	}
	// The library would take a semicolon for a separator, and refuse it.
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return fault.Invalid.Errorf("the query cannot be read: %w", err).WithRemedy("write %% as %%25")
	}
	view, err := h.logIn(w, r, query)
	if err != nil {
		return err
	}
	r, done := w.Admit(r, view)
	defer done()
	return h.route(&request{Request: r, response: w, view: view, query: query})
}

func (h *Handler) route(r *request) error {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	other := slices.IndexFunc(otherResources, r.query.Has)
	switch {
	case r.URL.Path == "/":
		return writeXML(r.response, bucketList{Owner: r.view.User(), Name: Bucket, Created: h.started.UTC().Format(timeLayout)})
	case bucket != Bucket:
		return errNoSuchBucket
	case other >= 0:
		return fault.Unsupported.Errorf("this server has no %s", otherResources[other]).WithRemedy("list keys and read them")
	case key != "":
		return h.serveObject(r, key)
	case r.Method == http.MethodHead:
		r.response.Header().Set("X-Amz-Bucket-Region", Region)
		return nil
	case r.query.Has("location"):
		return writeXML(r.response, bucketLocation{})
	}
	return h.serveListing(r)
}

type bucketList struct {
	XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ ListAllMyBucketsResult"`
	Owner   string   `xml:"Owner>ID"`
	Name    string   `xml:"Buckets>Bucket>Name"`
	Created string   `xml:"Buckets>Bucket>CreationDate"`
}

// bucketLocation is empty, which is how S3 spells the Region.
type bucketLocation struct {
	XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ LocationConstraint"`
}

func writeXML(w *httpserver.Response, document any) error {
	body, err := xml.Marshal(document)
	if err != nil {
		return err
	}
	body = append([]byte(xml.Header), body...)
	w.Header().Set("Content-Type", "application/xml")
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	_, err = w.Write(body)
	return err
}
