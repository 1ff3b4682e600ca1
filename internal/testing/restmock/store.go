package restmock

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"bergfs/internal/testing/testtable"
)

// serveStore serves the bucket lake as S3, Cloud Storage and Azure do. Only S3 lists.
func (s *Server) serveStore(w http.ResponseWriter, r *http.Request) {
	isS3 := s.profile.storeKey != ""
	key, isGoogle := strings.CutPrefix(r.URL.Path, "/storage/v1/b/lake/o")
	if !isGoogle {
		key = strings.TrimPrefix(r.URL.Path, "/lake")
	}
	isListing := strings.Trim(key, "/") == ""
	switch {
	case isS3 && !s.hasKey(r, s.profile.storeKey, "s3"), !isS3 && !s.hasToken(r), !isS3 && isListing:
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return
	case isListing:
		s.listObjects(w, r.FormValue("prefix"))
		return
	}
	data, err := os.ReadFile(filepath.Join(s.dir, path.Clean(key)))
	switch {
	case err != nil:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	case isGoogle && r.FormValue("alt") != "media":
		reply(w, http.StatusOK, fields{"size": strconv.Itoa(len(data)), "updated": testtable.Epoch, "generation": "1"})
	default:
		if azureRange := r.Header.Get("X-Ms-Range"); azureRange != "" {
			r.Header.Set("Range", azureRange)
		}
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("X-Goog-Generation", "1")
		http.ServeContent(w, r, "", testtable.Epoch, bytes.NewReader(data))
	}
}

func (s *Server) listObjects(w http.ResponseWriter, prefix string) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, path.Clean("/"+prefix))) // a missing prefix is an empty one
	fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated>")
	for _, entry := range entries {
		if entry.IsDir() {
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s%s/</Prefix></CommonPrefixes>", prefix, entry.Name())
		} else {
			fmt.Fprintf(w, "<Contents><Key>%s%s</Key></Contents>", prefix, entry.Name())
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}
