package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/colinmarc/hdfs/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage/wire"
)

// classify gives the library's error its kind, and gives up a session that may be broken.
func (l *lease) classify(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*fault.Error](err); ok {
		return err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid):
		return wire.ErrMissing
	case errors.Is(err, fs.ErrPermission):
		return errPermission
	}
	if remote, ok := errors.AsType[hdfsError](err); ok {
		return classifyException(remote.Exception())
	}
	l.abort()
	if ctx.Err() != nil {
		return wire.Failure(ctx.Err())
	}
	if !l.isOver.Load() {
		l.cluster.startOver()
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, io.EOF) {
		return wire.Failure(err) // unwrapped, lest it pass for the end of the file
	}
	// A NameNode refuses a connection in an answer to no call, whose reason the library drops.
	if err.Error() == "unexpected sequence number" {
		return fault.Denied.Errorf("the NameNode refuses this login, and probably wants Kerberos").
			WithRemedy("set HADOOP_CONF_DIR to the cluster's configuration, and run kinit")
	}
	return fault.Unavailable.Errorf("HDFS is out of reach: %w", err)
}

type hdfsError interface {
	error
	hdfs.Error
}

var errPermission error = fault.Denied.Errorf("HDFS denies access").
	WithRemedy("read as another user, with -p hdfs.user or kinit")

func classifyException(class string) error {
	switch name := path.Ext(class); name {
	case ".FileNotFoundException", ".InvalidPathException", ".ParentNotDirectoryException":
		return wire.ErrMissing
	case ".AccessControlException", ".AuthorizationException":
		return errPermission
	case ".SafeModeException", ".RetriableException", ".StandbyException", ".ObserverRetryOnActiveException":
		return fault.Unavailable.Errorf("the NameNode is not ready (%s)", name[1:])
	}
	return fault.Damaged.Errorf("the NameNode threw %q", class)
}
