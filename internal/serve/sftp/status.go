package sftp

import (
	"errors"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

const (
	statusOK          = 0
	statusEOF         = 1
	statusNoSuchFile  = 2
	statusDenied      = 3
	statusFailure     = 4
	statusBadMessage  = 5
	statusUnsupported = 8
)

var (
	// errEnd is not io.EOF, which a failing store can return too.
	errEnd              = errors.New("end of file")
	errUnfinished       = errors.New("the client left before it closed the file")
	errBadPacket  error = fault.Invalid.Errorf("the request is cut short, or its path is longer than %d bytes", access.MaxPathBytes)
	errUnknown    error = fault.Invalid.Errorf("this server does not know that request")
	errOnlySFTP   error = fault.Denied.Errorf("this server offers only SFTP")
	errReadOnly   error = fault.Denied.Errorf("this server is read-only").WithRemedy("write to another place")
	errNoHandle   error = fault.Invalid.Errorf("nothing of that kind is open under that handle")
	errNotDir     error = fault.Invalid.Errorf("it is not a directory")
	errIsDir      error = fault.Invalid.Errorf("it is a directory").WithRemedy("copy it recursively")
	errVanished   error = fault.Stale.Errorf("what was being read is gone").WithRemedy("read it again from the start")
	errHandles    error = fault.Unavailable.Errorf("%w files are open on this connection; the most is %d", access.ErrBusy, maxHandles).
			WithRemedy("close some")
)

// statusOf is the one place where an error becomes a status.
func statusOf(err error) uint32 {
	switch {
	case err == nil:
		return statusOK
	case errors.Is(err, errEnd):
		return statusEOF
	case errors.Is(err, errBadPacket):
		return statusBadMessage
	case errors.Is(err, errUnknown):
		return statusUnsupported
	case fault.Is(err, fault.NotFound):
		return statusNoSuchFile
	case fault.Is(err, fault.Denied):
		return statusDenied
	}
	return statusFailure
}

// resultOf names an outcome in the access log.
func resultOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, errUnfinished):
		return "broken"
	case errors.Is(err, access.ErrBusy):
		return "busy"
	case fault.Is(err, fault.NotFound):
		return "missing"
	case fault.Is(err, fault.Denied):
		return "denied"
	}
	return "failure"
}
