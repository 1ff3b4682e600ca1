package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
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

// connection carries one call at a time.
type connection struct {
	net.Conn
	host     string
	limit    io.LimitedReader
	protocol *thrift.TBinaryProtocol
	sequence int32
	lastUsed time.Time
}

func dial(ctx context.Context, host string) (*connection, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, host: host, limit: io.LimitedReader{R: conn}}
	c.protocol = thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(&c.limit, conn), &thrift.TConfiguration{
		MaxMessageSize: maxMessageBytes, TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true),
	})
	return c, nil
}

// exchange returns the metastore's verdict, or else why the connection is of no
// more use.
func (c *connection) exchange(ctx context.Context, m methodCall) (verdict, broken error) {
	defer fault.Recover(&broken)
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	c.sequence++
	c.limit.N = maxMessageBytes
	p := c.protocol
	broken = cmp.Or(p.WriteMessageBegin(ctx, m.method, thrift.CALL, c.sequence), writeStruct(ctx, p, m.args), p.Flush(ctx))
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
			return fault.Unsupported.Errorf("the server at %s does not know %s", c.host, m.method).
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
		return fault.Denied.Errorf("the metastore at %s refuses: %w", c.host, cause).
			WithRemedy("say whom to act as with -p ugi=USER:GROUP")
	}
	return fault.Unavailable.Errorf("the metastore at %s failed: %w", c.host, retry.Briefly(cause)).
		WithRemedy("see the metastore's log")
}
