// Package access is what all of bergfs serve's protocols share: the users, their logins,
// each user's View of the tree, the limits on their work, and the access log. A protocol
// gets a View from the Gate, and reaches the tree through nothing else.
package access

import (
	"context"
	"crypto/rand"
	"net/netip"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/monitor"
	"bergfs/internal/vfs"
)

const (
	// DefaultRenders is how many files may be made for one user at once.
	DefaultRenders = 64
	// sharedFactor raises that for a login that all clients share.
	sharedFactor = 4
	// ownName is the user whose secrets are made for one run, and publicName is anybody.
	ownName    = "bergfs"
	publicName = "public"
	// rememberedFiles is of how many rendered files it is known whether they were sized.
	rememberedFiles = 1 << 15
)

// Options configure a Gate.
type Options struct {
	Files   *vfs.FS
	Monitor *monitor.Monitor
	// UsersFile may be "", for one user with secrets that are made for this run.
	UsersFile string
	// IsPublic lets everybody in, and excludes a UsersFile.
	IsPublic bool
	// Renders is how many files may be made for one user at once, or 0 for DefaultRenders.
	Renders int
	// Memory is --memory, which bounds how many files are streamed at once.
	Memory int64
	// IsContended reports whether work is waiting for memory that a stream may hold.
	IsContended func() bool
	// Observe, if not nil, is told how long each access took.
	Observe func(operation string, took time.Duration)
}

// Secrets are those of the user that is made for one run.
type Secrets struct {
	// Name is also the S3 access key.
	Name string
	// Password is also the token of the ready URL.
	Password string
	S3Secret string
}

// Gate knows the users. It is safe for concurrent use.
type Gate struct {
	options   Options
	passwords *passwords
	guesses   *guesses
	streams   *streamSlots
	history   *lru.Cache[string, fileHistory]
	// public is set under --public, and secrets for a run without a users file.
	public  *View
	secrets *Secrets
	// names has all who are or were users, as a download can outlast its user.
	names sync.Map

	mu    sync.RWMutex
	views map[string]*View
}

// NewGate reads the users file, if there is one.
func NewGate(options Options) (*Gate, error) {
	if options.Renders == 0 {
		options.Renders = DefaultRenders
	}
	g := &Gate{options: options, passwords: newPasswords(), guesses: newGuesses(), streams: newStreamSlots(options.Memory), views: map[string]*View{}}
	// The constructor fails only for a size below 1.
	g.history, _ = lru.New[string, fileHistory](rememberedFiles)
	everything := []string{"."}
	switch {
	case options.IsPublic:
		g.public = g.newView(&account{name: publicName, paths: everything}, sharedFactor*options.Renders)
		g.views[publicName] = g.public
	case options.UsersFile == "":
		g.secrets = &Secrets{Name: ownName, Password: rand.Text(), S3Secret: rand.Text()}
		g.views[ownName] = g.newView(&account{name: ownName, s3Secret: g.secrets.S3Secret, paths: everything}, sharedFactor*options.Renders)
	}
	return g, g.Reload()
}

// Reload reads the users file again. After a mistake, the users stay as they were. Whoever
// was removed or changed loses their sessions and their downloads.
func (g *Gate) Reload() error {
	if g.options.UsersFile == "" {
		return nil
	}
	accounts, err := readUsersFile(g.options.UsersFile)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	views := make(map[string]*View, len(accounts))
	for _, entry := range accounts {
		view := g.views[entry.name]
		if view == nil || !view.account.equals(entry) {
			view = g.newView(entry, g.options.Renders)
		}
		views[entry.name] = view
	}
	for name, view := range g.views {
		if views[name] != view {
			view.revoke(errRevoked)
		}
	}
	g.views = views
	return nil
}

// Close ends all users' work.
func (g *Gate) Close() {
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, view := range g.views {
		view.revoke(context.Canceled)
	}
}

// Public returns everybody's view, or nil if a login is needed.
func (g *Gate) Public() *View { return g.public }

// Secrets returns those that were made for this run, or nil.
func (g *Gate) Secrets() *Secrets { return g.secrets }

// view returns nil for an unknown user.
func (g *Gate) view(name string) *View {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.views[name]
}

// Record is one line of the access log.
type Record struct {
	Protocol string
	Client   netip.Addr
	// User is who logged in or tried to. It is logged only if there is such a user, since
	// people type passwords there too.
	User      string
	Operation string
	// Path must hold no secret, and so no query string.
	Path string
	// Result is in the protocol's own terms, such as 404.
	Result string
	Bytes  int64
	Began  time.Time
}

// Log writes a line of the access log.
func (g *Gate) Log(record Record) {
	took := time.Since(record.Began)
	if _, isKnown := g.names.Load(record.User); !isKnown {
		record.User = "-"
	}
	path := record.Path[:min(len(record.Path), MaxPathBytes)]
	g.options.Monitor.Info("access", "protocol", record.Protocol, "client", record.Client.String(), "user", record.User,
		"operation", record.Operation, "path", path, "result", record.Result, "bytes", record.Bytes, "ms", took.Milliseconds())
	if g.options.Observe != nil {
		g.options.Observe(record.Protocol+" "+record.Operation, took)
	}
}
