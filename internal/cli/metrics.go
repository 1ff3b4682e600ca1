package cli

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/storage/remote"
	"bergfs/nodes"
)

// registerFigures adds the figures that the caches and stores keep by themselves.
func registerFigures(log *monitor.Monitor, tree *nodes.Tree, fetches *remote.Shared) {
	for _, metric := range []monitor.Metric{
		{Name: "memory-cache-bytes", Help: "Metadata held in memory.", Gauge: true, Value: tree.Memory.Used},
		{Name: "disk-cache-bytes", Help: "Space used by the disk cache.", Gauge: true, Value: func() int64 { return tree.Disk.Stats().Used }},
		{Name: "disk-cache-hits", Help: "Entries found in the disk cache.", Value: func() int64 { return tree.Disk.Stats().Hits }},
		{Name: "disk-cache-misses", Help: "Entries not found there.", Value: func() int64 { return tree.Disk.Stats().Misses }},
		{Name: "disk-cache-evictions", Help: "Entries evicted from it.", Value: func() int64 { return tree.Disk.Stats().Evictions }},
		{Name: "remote-requests", Help: "Requests to remote stores.", Value: func() int64 { return fetches.Stats().Requests }},
		{Name: "remote-retries", Help: "Those that followed a failure.", Value: func() int64 { return fetches.Stats().Retries }},
		{Name: "remote-fetched-bytes", Help: "Bytes fetched from remote stores.", Value: func() int64 { return fetches.Stats().BytesFetched }},
		{Name: "remote-cached-bytes", Help: "Remote bytes read from the disk cache.", Value: func() int64 { return fetches.Stats().BytesFromCache }},
	} {
		log.Register(metric)
	}
}

// exporter serves /metrics in Prometheus's format.
type exporter struct {
	listener  net.Listener
	latencies *prometheus.HistogramVec
}

// newExporter takes the address at once, so that a busy one fails the mount.
func newExporter(address string) (*exporter, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fault.Invalid.Errorf("--metrics: %w", err).WithRemedy("give a free address, such as 127.0.0.1:9464")
	}
	return &exporter{listener, prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "bergfs_request_duration_seconds", Help: "How long the kernel's requests took.",
		Buckets: prometheus.ExponentialBuckets(25e-6, 4, 12), // up to a render of 100 seconds
	}, []string{"op"})}, nil
}

func (e *exporter) observe(op string, took time.Duration) {
	e.latencies.WithLabelValues(op).Observe(took.Seconds())
}

// serve runs until the listener is closed.
func (e *exporter) serve(log *monitor.Monitor) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(e.latencies, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, metric := range log.Metrics() {
		name, value := "bergfs_"+strings.ReplaceAll(metric.Name, "-", "_"), func() float64 { return float64(metric.Value()) }
		if metric.Gauge {
			registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: metric.Help}, value))
		} else {
			registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name + "_total", Help: metric.Help}, value))
		}
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	if err := server.Serve(e.listener); !errors.Is(err, net.ErrClosed) {
		log.Error("metrics are no longer served", "cause", err)
	}
}
