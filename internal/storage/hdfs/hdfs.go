// Package hdfs reads the Hadoop file system through its native protocol.
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"

	"github.com/colinmarc/hdfs/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

func (b *backend) Stat(ctx context.Context, location string) (info storage.Info, err error) {
	defer wire.Locate(&err, location)
	l, name, err := b.begin(ctx, location)
	if err != nil {
		return info, err
	}
	defer l.end()
	return call(ctx, l, func(client *hdfs.Client) (storage.Info, error) { return describe(client.Stat(name)) })
}

// List gives a directory in one page, as the library cannot resume a listing.
func (b *backend) List(ctx context.Context, dir, _ string) (entries []storage.Entry, next string, err error) {
	defer wire.Locate(&err, dir)
	l, name, err := b.begin(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	defer l.end()
	children, err := call(ctx, l, func(client *hdfs.Client) ([]fs.FileInfo, error) {
		file, err := client.Open(name)
		if err != nil {
			return nil, err
		}
		if !file.Stat().IsDir() {
			return nil, fs.ErrNotExist
		}
		return file.Readdir(0)
	})
	for _, child := range children {
		entries = append(entries, storage.Entry{Name: child.Name(), IsDir: child.IsDir()})
	}
	return entries, "", err
}

func (b *backend) Get(ctx context.Context, location string, offset, length int64) (_ io.ReadCloser, _ storage.Info, err error) {
	defer wire.Locate(&err, location)
	l, name, err := b.begin(ctx, location)
	if err != nil {
		return nil, storage.Info{}, err
	}
	file, err := call(ctx, l, func(client *hdfs.Client) (*hdfs.FileReader, error) { return open(client, name, offset) })
	if err != nil {
		l.end()
		return nil, storage.Info{}, err
	}
	info, _ := describe(file.Stat(), nil)
	length = wire.Span{Offset: offset, Length: length}.Within(info.Size)
	if length == 0 {
		l.end()
		return http.NoBody, info, nil
	}
	return wire.Exactly(location, &body{ctx: ctx, lease: l, file: file}, 0, length), info, nil
}

func open(client *hdfs.Client, name string, offset int64) (*hdfs.FileReader, error) {
	file, err := client.Open(name)
	if err != nil {
		return nil, err
	}
	before, err := describe(file.Stat(), nil)
	if err != nil || offset >= before.Size {
		return file, err
	}
	// The library would take one stripe of such a file for all of it.
	if file.Stat().Sys().(*hdfs.FileStatus).GetEcPolicy() != nil {
		return nil, fault.Unsupported.Errorf("erasure-coded HDFS files are not supported").
			WithRemedy("copy the table to a directory with the replication policy")
	}
	// Blocks are looked up by path at the first read, so check that the path
	// then still named the same file.
	if _, err := file.Read(nil); err != nil {
		return nil, err
	}
	after, err := describe(client.Stat(name))
	if err != nil {
		return nil, err
	}
	if after.Version != before.Version {
		return nil, fault.Unavailable.Errorf("the file was replaced as it was being opened")
	}
	_, err = file.Seek(offset, io.SeekStart)
	return file, err
}

func describe(file fs.FileInfo, err error) (storage.Info, error) {
	if err != nil {
		return storage.Info{}, err
	}
	if file.IsDir() {
		return storage.Info{}, fs.ErrNotExist
	}
	version := fmt.Sprintf("%d-%d-%d", file.Sys().(*hdfs.FileStatus).GetFileId(), file.ModTime().UnixMilli(), file.Size())
	return storage.Info{Size: file.Size(), ModTime: file.ModTime(), Version: version}, nil
}

// begin leases a session until ctx ends, and gives the location's path.
func (b *backend) begin(ctx context.Context, location string) (*lease, string, error) {
	parsed := storage.Parse(location)
	c, err := b.cluster(parsed.Authority)
	if err != nil {
		return nil, "", err
	}
	// Unlike an object key, a path is normalized, as Hadoop's own client does.
	return c.lease(ctx), path.Clean("/" + parsed.Path), nil
}

// body holds its lease until it is closed. Close may interrupt Read.
type body struct {
	ctx   context.Context
	lease *lease
	file  *hdfs.FileReader
}

func (b *body) Read(p []byte) (n int, err error) {
	defer fault.Recover(&err)
	b.lease.reading.Lock()
	defer b.lease.reading.Unlock()
	if b.lease.isOver.Load() {
		return 0, fs.ErrClosed
	}
	n, err = b.file.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.lease.classify(b.ctx, err)
	}
	return n, err
}

func (b *body) Close() error {
	b.lease.end()
	return nil
}
