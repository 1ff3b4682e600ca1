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
)

// exporter serves /metrics in Prometheus's format.
type exporter struct {
	listener  net.Listener
	latencies *prometheus.HistogramVec
}

// newExporter takes the address at once, so that a busy one fails the mount. Without an
// address it returns nil.
func newExporter(address string) (*exporter, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fault.Invalid.Errorf("--metrics: %w", err).WithRemedy("give a free address, such as 127.0.0.1:9464")
	}
	return &exporter{listener, prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "bergfs_request_duration_seconds", Help: "How long requests took.",
		Buckets: prometheus.ExponentialBuckets(25e-6, 4, 12), // up to a render of 100 seconds
	}, []string{"op"})}, nil
}

// Close stops serving. The exporter may be nil.
func (e *exporter) Close() error {
	if e == nil {
		return nil
	}
	return e.listener.Close()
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
