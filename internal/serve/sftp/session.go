package sftp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
)

const (
	// maxRequests may wait for their answers. Further ones are not read until then.
	maxRequests = 256
	// limitsExtension lets OpenSSH read eight times as much with each request.
	limitsExtension = "limits@openssh.com"
)

// operations name the requests that take a path, for the access log.
var operations = map[byte]string{
	packetOpen: "open", packetOpendir: "list", packetStat: "stat", packetLstat: "stat", packetReadlink: "readlink", packetRealpath: "realpath",
	packetSetstat: "write", packetRemove: "write", packetMkdir: "write", packetRmdir: "write", packetRename: "write", packetSymlink: "write",
}

// session is one run of SFTP. It answers the requests about one handle in their order, and
// all others as soon as it can.
type session struct {
	*connection
	channel ssh.Channel
	pins    *pins
	guesses *guesses
	slots   chan struct{}
	working sync.WaitGroup
	// hidesErrors is set for OpenSSH's sftp and scp, which show no status's message, and
	// take any stat that fails for a missing file.
	hidesErrors atomic.Bool
	// sending keeps two replies apart.
	sending sync.Mutex

	mu         sync.Mutex
	open       map[string]*handle
	lastHandle uint64
}

func newSession(c *connection, channel ssh.Channel) *session {
	return &session{
		connection: c,
		channel:    channel,
		pins:       newPins(),
		guesses:    newGuesses(),
		slots:      make(chan struct{}, maxRequests),
		open:       map[string]*handle{},
	}
}

// run returns io.EOF after the client's last request has been answered.
func (s *session) run(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	defer s.closeHandles()
	defer s.working.Wait()
	reader := bufio.NewReaderSize(s.channel, keptBytes)
	for {
		r, err := readRequest(reader)
		if err != nil {
			return err
		}
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s.requests.Add(1)
		s.dispatch(ctx, r)
	}
}

func (s *session) dispatch(ctx context.Context, r request) {
	if h := s.handleFor(r); h != nil {
		if h.enqueue(r) {
			s.working.Go(func() { s.drain(ctx, h) })
		}
		return
	}
	s.working.Go(func() { s.answer(r, func() error { return s.serveUnbound(ctx, r) }) })
}

// answer runs work that sends a reply or else fails. A panic fails only that request.
func (s *session) answer(r request, work func() error) {
	defer s.requests.Add(-1)
	defer func() { <-s.slots }()
	err := runSafely(work)
	if _, isPanic := errors.AsType[*fault.Panic](err); isPanic {
		s.Monitor.Failure(r.subject, "failure", err)
	}
	if err != nil {
		s.sendStatus(r, err)
	}
}

func runSafely(work func() error) (err error) {
	defer fault.Recover(&err)
	return work()
}

// serveUnbound answers a request that is about no open handle.
func (s *session) serveUnbound(ctx context.Context, r request) error {
	operation, hasPath := operations[r.kind]
	switch {
	case r.kind == packetInit:
		// The version takes the place of the id.
		s.send(newReply(packetVersion, protocolVersion).text(limitsExtension).text("1"))
		return nil
	case r.kind == packetExtended && r.subject == limitsExtension:
		s.hidesErrors.Store(s.isOpenSSH)
		s.send(newReply(packetExtendedReply, r.id).uint64(maxPacketBytes).uint64(maxReadBytes).uint64(maxReadBytes).uint64(maxHandles))
		return nil
	case r.kind == packetWrite || r.kind == packetFsetstat:
		return errReadOnly
	case !hasPath && !takesHandle(r.kind):
		return errUnknown
	case r.err != nil:
		return r.err
	case !hasPath:
		return errNoHandle
	}
	if r.flags&openToChange != 0 {
		operation = "write"
	}
	began := time.Now()
	answer, err := s.servePath(ctx, r)
	s.log(operation, r.subject, err, 0, began)
	s.tell(r.subject, err)
	if s.needsStandIn(r, err) {
		answer = newReply(packetAttributes, r.id).attributes(standIn)
	} else if err != nil {
		return err
	}
	s.send(answer)
	return nil
}

// needsStandIn reports whether a failed stat must pass for one of a directory, so that the
// client goes on to a request whose failure it will report as such.
func (s *session) needsStandIn(r request, err error) bool {
	isStat := r.kind == packetStat || r.kind == packetLstat
	return isStat && err != nil && !fault.Is(err, fault.NotFound) && s.hidesErrors.Load()
}

// tell puts a failure's cause on the terminal of a client that would not show it.
func (s *session) tell(path string, err error) {
	if err == nil || errors.Is(err, errEnd) || errors.Is(err, fault.ErrNoEntry) || !s.hidesErrors.Load() {
		return
	}
	s.write(s.channel.Stderr(), fmt.Appendf(nil, "bergfs: %s: %s\n", plaintext.Escape(path), s.explain(err)))
}

func (s *session) explain(err error) string {
	cause, remedy := s.view.Explain(err)
	if remedy != "" && !errors.Is(err, errEnd) {
		cause += "; " + remedy
	}
	return plaintext.Escape(cause)
}

func (s *session) sendStatus(r request, err error) {
	message := "ok"
	if err != nil {
		message = s.explain(err)
	}
	s.send(newReply(packetStatus, r.id).uint32(statusOf(err)).text(message).text("en"))
}

func (s *session) send(answer reply) { s.write(s.channel, answer.sealed()) }

func (s *session) write(w io.Writer, data []byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = w.Write(data) // It fails only once the channel is closed, which ends the session.
}
