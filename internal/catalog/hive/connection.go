package hive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
)

// maxMessageBytes holds the names of a million tables.
const maxMessageBytes = 64 << 20

var errTooLarge = fmt.Errorf("the answer is larger than %d MiB", maxMessageBytes>>20)

// methodCall is one request, and how to read its answer.
type methodCall struct {
	method string
	args   []field
	// missing is the id of the exception that means "no such name", or 0.
	missing int16
	returns thrift.TType
	read    func(*decoder)
}

// exception is a failure that the metastore reported.
type exception struct{ message string }

func (e *exception) Error() string { return e.message }

// refusal matches text because the metastore wraps every refusal in the same
// exception as its other failures.
var refusal = regexp.MustCompile(`(?i)AccessControlException|Permission denied|Access denied|not authorized|Authorization ?(failed|Exception)|SecurityException`)

func isRefusal(err error) bool {
	_, isException := errors.AsType[*exception](err)
	return isException && fault.Is(err, fault.Denied)
}

var errUnknownMethod = errors.New("does not know")

func isUnknownMethod(err error) bool { return errors.Is(err, errUnknownMethod) }

// connection carries one call at a time.
type connection struct {
	*socket
	host string
	// stream is the socket, or SASL's frames on it.
	stream io.ReadWriter
	// request gathers a call, so that it is one frame.
	request  bytes.Buffer
	limit    io.LimitedReader
	protocol *thrift.TBinaryProtocol
	sequence int32
	lastUsed time.Time
}

func newConnection(host string, socket *socket, stream io.ReadWriter) *connection {
	c := &connection{socket: socket, host: host, stream: stream, limit: io.LimitedReader{R: stream}}
	c.protocol = thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(&c.limit, &c.request), &thrift.TConfiguration{
		MaxMessageSize: maxMessageBytes, TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true),
	})
	return c
}

// exchange returns the metastore's verdict, or else why the connection is of no
// more use.
func (c *connection) exchange(ctx context.Context, m methodCall) (verdict, broken error) {
	defer fault.Recover(&broken)
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	c.sequence++
	c.limit.N = maxMessageBytes
	broken = c.writeCall(ctx, m)
	if broken == nil {
		verdict, broken = c.readAnswer(ctx, m)
	}
	c.lastUsed = time.Now()
	problem := thrift.UNKNOWN_PROTOCOL_EXCEPTION
	// A transport's exception has the same methods, and other numbers.
	if e, ok := errors.AsType[thrift.TProtocolException](broken); ok && e.TExceptionType() == thrift.TExceptionTypeProtocol {
		problem = e.TypeId()
	}
	switch {
	case !stop():
		return nil, ctx.Err()
	case broken != nil && c.limit.N == 0, problem == thrift.SIZE_LIMIT:
		return nil, errTooLarge
	case problem != thrift.UNKNOWN_PROTOCOL_EXCEPTION:
		return nil, errMalformed
	}
	return verdict, broken
}

func (c *connection) writeCall(ctx context.Context, m methodCall) error {
	p := c.protocol
	err := cmp.Or(p.WriteMessageBegin(ctx, m.method, thrift.CALL, c.sequence), writeStruct(ctx, p, m.args), p.Flush(ctx))
	if err != nil {
		return err
	}
	_, err = c.request.WriteTo(c.stream)
	return err
}

func (c *connection) readAnswer(ctx context.Context, m methodCall) (verdict, broken error) {
	method, kind, sequence, err := c.protocol.ReadMessageBegin(ctx)
	d := &decoder{ctx, c.protocol, err}
	d.require(method == m.method && sequence == c.sequence)
	if d.err != nil {
		return nil, d.err
	}
	if kind == thrift.EXCEPTION {
		failure := thrift.NewTApplicationException(thrift.UNKNOWN_APPLICATION_EXCEPTION, "")
		if err := failure.Read(ctx, c.protocol); err != nil {
			return nil, err
		}
		if failure.TypeId() == thrift.UNKNOWN_METHOD {
			return fault.Unsupported.Errorf("the server at %s %w %s", c.host, errUnknownMethod, m.method).
				WithRemedy("name a Hive Metastore (usually port 9083) of version 2.3 or later"), nil
		}
		return c.failure(failure.Error()), nil
	}
	answered := false
	d.fields(func(id int16, wire thrift.TType) bool {
		switch {
		case id == 0 && wire == m.returns:
			m.read(d)
		case id == 0 || wire != thrift.STRUCT:
			return false
		case id == m.missing:
			d.skip(wire)
			verdict = fault.ErrNoEntry
		default:
			verdict = c.failure(d.message())
		}
		answered = true
		return true
	})
	d.require(answered)
	return verdict, d.err
}

func (c *connection) failure(message string) error {
	cause := &exception{secret.Quote(message)}
	if refusal.MatchString(message) {
		remedy := "say whom to act as with -p ugi=USER:GROUP"
		if c.expectsSASL {
			remedy = "log in as a Kerberos principal that may read this"
		}
		return fault.Denied.Errorf("the metastore at %s refuses: %w", c.host, cause).WithRemedy("%s", remedy)
	}
	return fault.Unavailable.Errorf("the metastore at %s failed: %w", c.host, retry.Briefly(cause)).
		WithRemedy("see the metastore's log")
}
