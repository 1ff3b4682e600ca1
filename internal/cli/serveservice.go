package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/stack"
	"bergfs/internal/vfs"
)

// stopPatience is how long downloads may go on after a stop. Docker kills after ten seconds.
const stopPatience = 5 * time.Second

// service is a running bergfs serve.
type service struct {
	*serveFlags
	// example is a path in the tree, for the commands that are printed.
	example string
	// certificate is nil without TLS.
	certificate *httpserver.Certificate
	// hostKey is nil without SFTP.
	hostKey ssh.Signer
	sockets []socket
	tree    *stack.Stack
	gate    *access.Gate
}

// serve prints how to connect, and returns when the servers have stopped.
func (f *serveFlags) serve(ctx context.Context, source string, output io.Writer, example string) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a closed log must not end the server

	s := &service{serveFlags: f, example: example}
	if f.certFile != "" {
		s.certificate, err = httpserver.LoadCertificate(f.certFile, f.keyFile)
		if err != nil {
			return err
		}
	}
	defer s.closeSockets()
	if err := s.listen(); err != nil {
		return err
	}
	metrics, err := newExporter(f.metrics)
	if err != nil {
		return err
	}
	defer metrics.Close()
	s.tree, err = f.open(ctx, source, "")
	if err != nil {
		return err
	}
	defer s.tree.Close()
	if err := s.openGate(metrics); err != nil {
		return err
	}
	defer s.gate.Close()
	if metrics != nil {
		go metrics.serve(s.tree.Monitor)
		s.tree.Monitor.Info("serving metrics", "metrics", "http://"+metrics.listener.Addr().String()+"/metrics")
	}
	return s.run(ctx, output, hangups)
}

// openGate takes nil if there are no metrics.
func (s *service) openGate(metrics *exporter) (err error) {
	files := vfs.New(s.tree.Root(), vfs.Options{
		Monitor: s.tree.Monitor,
		Code:    func(kind fault.Kind) string { return strconv.Itoa(httpserver.StatusOf(kind.Errorf("any"))) },
		Lists:   s.tree.Lists,
		Release: s.tree.Release,
	})
	options := access.Options{
		Files:       files,
		Monitor:     s.tree.Monitor,
		UsersFile:   s.usersFile,
		IsPublic:    s.isPublic,
		Renders:     s.renders,
		Memory:      s.config.Memory,
		IsContended: s.tree.Spool.IsContended,
	}
	if metrics != nil {
		options.Observe = metrics.observe
	}
	s.gate, err = access.NewGate(options)
	return err
}

func (s *service) run(ctx context.Context, output io.Writer, hangups <-chan os.Signal) error {
	servers := make([]protocolServer, len(s.sockets))
	for i, taken := range s.sockets {
		var err error
		servers[i], err = taken.open(s)
		if err != nil {
			return err
		}
	}
	ended := make(chan error, len(servers))
	for i, taken := range s.sockets {
		go func() { ended <- servers[i].Serve(taken.listener) }()
		s.tree.Monitor.Info("serving", "source", s.tree.Source, "protocol", taken.name, "address", taken.listener.Addr().String())
	}
	defer s.stop(servers)
	for _, taken := range s.sockets {
		taken.greet(output, s, taken.at)
	}
	fmt.Fprintln(output, "Press Ctrl-C to stop.")
	_, _ = systemd.SdNotify(false, systemd.SdNotifyReady) // does nothing outside a unit
	for {
		select {
		case <-hangups:
			s.reload(ctx)
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *service) stop(servers []protocolServer) {
	_, _ = systemd.SdNotify(false, systemd.SdNotifyStopping)
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	var stopping sync.WaitGroup
	for _, server := range servers {
		stopping.Go(func() { server.Stop(ctx) })
	}
	stopping.Wait()
	s.tree.Monitor.Info("stopped")
}

// reload takes the users first, as the feeds may have to wait for the catalog.
func (s *service) reload(ctx context.Context) {
	log := s.tree.Monitor
	s.reopenLog(s.tree)
	if err := s.gate.Reload(); err != nil {
		log.Error("the users stay as they were", "cause", err, "remedy", fault.Advice(err))
	}
	if s.certificate != nil {
		if err := s.certificate.Reload(); err != nil {
			log.Error("the certificate stays as it was", "cause", err, "remedy", fault.Advice(err))
		}
	}
	s.tree.Reload(ctx)
	log.Info("refreshed")
}
