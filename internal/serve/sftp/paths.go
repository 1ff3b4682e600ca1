package sftp

import (
	"context"
	"path"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// servePath answers a request that names a path. A relative one starts at the top.
func (s *session) servePath(ctx context.Context, r request) (reply, error) {
	switch {
	case r.kind == packetStat || r.kind == packetLstat:
		return s.stat(ctx, r)
	case r.kind == packetReadlink:
		return s.readLink(ctx, r)
	case r.kind == packetRealpath:
		return s.realPath(ctx, r)
	case r.kind == packetOpendir || r.kind == packetOpen && r.flags&openToChange == 0:
		return s.openHandle(ctx, r)
	}
	return nil, errReadOnly
}

// look finds an item that is not about to be opened.
func (s *session) look(ctx context.Context, asked string, follow bool) (*vfs.Item, error) {
	return s.walk(ctx, s.pins.look(asked), asked, follow)
}

// walk takes a nil pin too. If a pinned version has expired, its files are not just missing.
func (s *session) walk(ctx context.Context, through *pin, asked string, follow bool) (*vfs.Item, error) {
	if through == nil {
		return s.view.Walk(ctx, asked, follow)
	}
	item, err := s.view.Walk(ctx, through.pathOf(asked), follow)
	if fault.Is(err, fault.NotFound) {
		if _, err := s.view.Walk(ctx, through.target, true); err != nil {
			return nil, errVanished
		}
	}
	return item, err
}

// stat succeeds for a file that cannot be served, as in a mount, and opening it fails.
func (s *session) stat(ctx context.Context, r request) (reply, error) {
	item, err := s.look(ctx, r.subject, r.kind == packetStat)
	if err != nil {
		return nil, err
	}
	item, err = s.view.Stat(ctx, item)
	if err != nil {
		return nil, err
	}
	if item.HasFailed() {
		s.guesses.note(item.Path())
	}
	return newReply(packetAttributes, r.id).attributes(item.Attributes()), nil
}

func (s *session) readLink(ctx context.Context, r request) (reply, error) {
	item, err := s.look(ctx, r.subject, false)
	if err != nil {
		return nil, err
	}
	target, err := s.view.ReadLink(ctx, item)
	if err != nil {
		return nil, err
	}
	return nameReply(r, target), nil
}

// realPath leaves no link in the path, so a client's cd pins a version.
func (s *session) realPath(ctx context.Context, r request) (reply, error) {
	item, err := s.look(ctx, r.subject, true)
	if err != nil {
		return nil, err
	}
	return nameReply(r, path.Join("/", item.Path())), nil
}

func nameReply(r request, name string) reply {
	const noAttributes = 0
	return newReply(packetName, r.id).uint32(1).text(name).text(name).uint32(noAttributes)
}

func (s *session) openHandle(ctx context.Context, r request) (answer reply, err error) {
	h := &handle{path: r.subject, pin: s.pins.enter(r.subject), began: time.Now()}
	hasRoom := s.handles.Add(1) <= maxHandles
	defer func() {
		if answer == nil {
			s.release(h)
		}
	}()
	if !hasRoom {
		return nil, errHandles
	}
	item, err := s.walk(ctx, h.pin, r.subject, true)
	isDir := err == nil && item.Type() == nodes.TypeDir
	switch {
	case err != nil:
	case r.kind == packetOpen && isDir:
		err = errIsDir
	case r.kind == packetOpen:
		h.file, err = s.view.Open(ctx, item)
		if err == nil {
			s.guesses.outwait(ctx, item.Path())
		}
	case !isDir:
		err = errNotDir
	default:
		h.dir, err = s.openDirectory(ctx, item)
		if err == nil && h.pin == nil {
			h.pin = s.pins.listed(r.subject, item.Path())
		}
	}
	if err != nil {
		return nil, err
	}
	return newReply(packetHandle, r.id).text(s.register(h)), nil
}
