package remote

import (
	"context"
	"errors"
	"io"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// toEnd is the end of a range that runs to the end of the object.
const toEnd = -1

// download reads a range of one version of an object, over as many requests as
// that takes.
type download struct {
	call        *call
	backend     storage.Backend
	offset, end int64
	// info is the version to insist on. If nil, the first response sets it.
	info *storage.Info
	body io.ReadCloser
}

func (s *store) newDownload(ctx context.Context, location string, offset, end int64) *download {
	return &download{call: s.newCall(ctx, location, s.shared.patience), backend: s.backend, offset: offset, end: end}
}

// start makes the first request, to learn what the object is.
func (d *download) start() (storage.Info, error) {
	if err := d.call.do(d.request); err != nil {
		return storage.Info{}, err
	}
	return *d.info, nil
}

func (d *download) request(ctx context.Context) error {
	length := int64(toEnd)
	if d.end != toEnd {
		length = d.end - d.offset
	}
	location := d.call.location
	d.call.store.shared.requests.Add(1)
	body, info, err := d.backend.Get(ctx, location, d.offset, length)
	if err != nil {
		return err
	}
	err = checkSize(location, info)
	if d.info != nil && !sameVersion(*d.info, info) {
		err = fault.Damaged.Errorf("%s: %w", wire.Show(location), storage.ErrChanged).WithRemedy("open the file again")
	}
	if err != nil {
		_ = body.Close()
		return err
	}
	d.body, d.info = body, &info
	return nil
}

func sameVersion(a, b storage.Info) bool { return a.Version == b.Version && a.Size == b.Size }

// Read returns at least one byte, or an error. The caller stays within the range
// and the object, so a body that ends early has been cut.
func (d *download) Read(p []byte) (n int, err error) {
	err = d.call.do(func(ctx context.Context) (err error) {
		if d.body == nil {
			if err := d.request(ctx); err != nil {
				return err
			}
		}
		if n, err = io.ReadAtLeast(d.body, p, 1); err != nil {
			d.closeBody()
			return classifyCut(d.call.location, err)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	d.offset += int64(n)
	d.call.progressed()
	d.call.store.shared.fetched.Add(int64(n))
	d.call.store.shared.lastByte.Store(d.call.since.UnixNano())
	return n, nil
}

// classifyCut takes a body's error for a passing one, unless the backend knew better.
func classifyCut(location string, err error) error {
	if _, classified := errors.AsType[*fault.Error](err); classified {
		return err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	// Not wrapped: no caller may mistake it for the end of the file.
	return fault.Unavailable.Errorf("%s: the response was cut short: %s", wire.Show(location), err.Error())
}

func (d *download) closeBody() {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
}

func (d *download) close() {
	d.closeBody()
	d.call.end()
}
