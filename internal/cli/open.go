package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"bergfs/cache"
	"bergfs/internal/catalog"
	"bergfs/internal/catalog/connect"
	"bergfs/internal/catalog/directory"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
	"bergfs/internal/storage/remote"
	"bergfs/internal/storage/router"
	"bergfs/nodes"
	"bergfs/resolver"
)

// shares split --memory. They add up to more than the heap, since all are seldom
// full at once; the collector's limit keeps the total down when they are.
type shares struct {
	heap, metadata, reading, sorting, remote int64
	inodes                                   int
}

func splitMemory(total int64) shares {
	// The collector does not count the program's text, nor all of its own needs.
	const textBytes, inodeBytes = 40 << 20, 800
	heap := max(total-total/16-textBytes, total/2, 24<<20)
	return shares{heap: heap, metadata: heap / 2, reading: heap / 6, sorting: heap / 4, remote: heap / 6, inodes: int(heap / 8 / inodeBytes)}
}

// opened is a source with all that serves it.
type opened struct {
	*nodes.Tree
	shares  shares
	logFile *logFile
	closers []io.Closer
}

// open proves that the source can be reached, and reads no table. The mountpoint
// is "" for a command that mounts nothing.
func (s *settings) open(ctx context.Context, typed, mountpoint string) (_ *opened, err error) {
	source, err := connect.Resolve(typed, s.properties)
	if err != nil {
		return nil, err
	}
	o := &opened{shares: splitMemory(s.memory)}
	defer func() {
		if err != nil {
			o.Close()
		}
	}()
	log, err := o.openLog(s, connect.Secrets(source))
	if err != nil {
		return nil, err
	}
	warnOfTypos(log, source.Properties)
	places, err := s.findPlaces(source, mountpoint)
	if err != nil {
		return nil, err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(o.shares.heap)
	}
	o.Tree = &nodes.Tree{
		Memory: cache.NewMemory(o.shares.metadata), Disk: cache.NewDisk(places.cacheDir, s.cacheSize), Monitor: log,
		Source: source.Display, Release: release(), StrictData: s.strictData, MaxRender: s.maxRender, Started: time.Now(),
	}
	if places.home != "" {
		o.Source = places.source
	}
	fetches := remote.NewShared(remote.Options{Disk: o.Disk, Memory: o.shares.remote, Timeout: s.timeout})
	o.closers = append(o.closers, o.Disk, fetches)
	registerFigures(log, o.Tree, fetches)

	stores := newStores(source, places, mountpoint, fetches)
	tables, err := o.openCatalog(ctx, source, places.source, stores("", nil), s.timeout)
	if err != nil {
		return nil, err
	}
	o.closers = append(o.closers, tables)
	// The kernel keeps a name for the other half of --refresh.
	o.Resolver = resolver.New(resolver.Options{
		Catalog: tables, Store: stores, Remaps: places.remaps, Memory: o.Memory, Monitor: log,
		MaxAge: s.refresh / 2, Timeout: s.timeout, Zone: s.zone,
	})
	o.Rows = rows.NewEngine(rows.Options{Memory: o.Memory, Disk: o.Disk, Monitor: log, ReadBytes: o.shares.reading, SortBytes: o.shares.sorting})
	return o, nil
}

func (o *opened) openLog(s *settings, secrets []string) (*monitor.Monitor, error) {
	var output io.Writer = os.Stderr
	if s.logFile != "" {
		o.logFile = &logFile{path: s.logFile}
		if err := o.logFile.reopen(); err != nil {
			return nil, fault.Invalid.Errorf("the log file cannot be written: %w", err).WithRemedy("choose another --log-file")
		}
		output = o.logFile
	}
	log := monitor.New(monitor.Options{Output: output, Level: s.logLevel, JSON: s.logJSON, Secrets: secrets})
	mask = log.Mask
	slog.SetDefault(log.Logger)
	return log, nil
}

// newStores returns the function that gives each table its store.
func newStores(source connect.Source, p *places, mountpoint string, fetches *remote.Shared) func(string, *storage.Access) storage.Store {
	files := local.New(mountpoint, p.roots...)
	services := router.New(router.Options{
		Properties: source.Properties, Shared: fetches, Source: source.URI, Named: p.remote, OnlyConfigured: p.home != "",
	})
	return func(tableDir string, access *storage.Access) storage.Store {
		store := storage.Mux{Local: files, Remote: services.Store(access)}
		// Inside the source, a table's directory may be a link that leads out of it.
		if dir := storage.Parse(tableDir); dir.IsLocal() && (p.home == "" || !local.Contains(p.home, dir.Path)) {
			store.Local = files.With(dir.Path)
		}
		return store
	}
}

func (o *opened) openCatalog(ctx context.Context, source connect.Source, location string, store storage.Store, timeout time.Duration) (catalog.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if source.Kind != connect.Directory {
		return connect.Open(ctx, source)
	}
	if kind := storage.Parse(location).Kind(); kind != "file" && !router.Serves(kind) {
		return nil, fault.Unsupported.Errorf("%s: is no kind of source that bergfs knows", kind).
			WithRemedy("give a path, s3://, gs://, abfss://, hdfs://, or a catalog's URL; --help lists them all")
	}
	dir, err := directory.Open(ctx, store, location)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.Unavailable.Errorf("%s gave no answer within %s", source.Display, timeout).WithRemedy("check its address and the network, or raise --timeout")
	} else if err != nil {
		return nil, err
	}
	o.SingleTable = dir.IsTable()
	return dir, nil
}

// Close ends what was started, last first.
func (o *opened) Close() {
	for _, closer := range slices.Backward(o.closers) {
		if err := closer.Close(); err != nil {
			slog.Warn(fmt.Sprintf("closing: %v", err))
		}
	}
}
