package testserver

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/colinmarc/hdfs/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"bergfs/internal/storage"
)

const (
	// parallelPuts hides the latency of small objects.
	parallelPuts = 8
	// hdfsBlockSize is the least that a NameNode allows, so that small files cross blocks.
	hdfsBlockSize = 1 << 20
)

// Put creates or replaces an object in the server's store, with the vendor's client.
func (s *Server) Put(t testing.TB, location string, data []byte) {
	t.Helper()
	s.PutAll(t, map[string][]byte{location: data})
}

// Upload copies a local directory's files to the same names under a location.
func (s *Server) Upload(t testing.TB, dir, location string) {
	t.Helper()
	objects := map[string][]byte{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			objects[storage.Join(location, name)], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	s.PutAll(t, objects)
}

// PutAll is Put for many objects, by location.
func (s *Server) PutAll(t testing.TB, objects map[string][]byte) {
	t.Helper()
	put := s.putter(t)
	var group errgroup.Group
	group.SetLimit(parallelPuts)
	for location, data := range objects {
		group.Go(func() error {
			if err := put(storage.Parse(location), data); err != nil {
				return fmt.Errorf("put %q: %w", location, err)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

// MakeBucket adds a bucket to an S3 store.
func (s *Server) MakeBucket(t testing.TB, name string) {
	t.Helper()
	_, err := s.s3().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	require.NoError(t, err)
}

func (s *Server) s3() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new(s.Properties["s3.endpoint"]), UsePathStyle: true, Region: Region,
		Credentials: credentials.NewStaticCredentialsProvider(User, Secret, ""),
	})
}

func (s *Server) putter(t testing.TB) func(storage.Location, []byte) error {
	t.Helper()
	switch s.kind {
	case GCS:
		return s.putGCS
	case HDFS:
		return s.putHDFS
	case Azurite:
		client := s.Azure(t)
		return func(l storage.Location, data []byte) error {
			_, err := client.UploadBuffer(t.Context(), l.Authority, l.Path, data, nil)
			return err
		}
	}
	require.Contains(t, s.Properties, "s3.endpoint", "%s has no store", s.kind)
	client := s.s3()
	return func(l storage.Location, data []byte) error {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &l.Authority, Key: &l.Path, Body: bytes.NewReader(data)})
		return err
	}
}

func (s *Server) putGCS(l storage.Location, data []byte) error {
	target := s.URL + "/upload/storage/v1/b/" + l.Authority + "/o?uploadType=media&name=" + url.QueryEscape(l.Path)
	response, err := http.Post(target, "application/octet-stream", bytes.NewReader(data))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// putHDFS writes files that only their owner may read.
func (s *Server) putHDFS(l storage.Location, data []byte) error {
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{s.Address}, User: User})
	if err != nil {
		return err
	}
	defer client.Close()
	name := path.Clean("/" + l.Path)
	if err := client.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := client.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := client.CreateFile(name, 1, hdfsBlockSize, 0o600)
	if err != nil {
		return err
	}
	// An empty write would start a block that never completes.
	if len(data) > 0 {
		if _, err := file.Write(data); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(stopTimeout); ; time.Sleep(10 * time.Millisecond) {
		if err := file.Close(); !hdfs.IsErrReplicating(err) || time.Now().After(deadline) {
			return err
		}
	}
}
