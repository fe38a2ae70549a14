package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// metrics carry no label that a caller chooses, such as a tenant: their number would have no bound.
type metrics struct {
	registry *prometheus.Registry

	runs, pool, requests       *prometheus.CounterVec
	runSeconds, requestSeconds *prometheus.HistogramVec
	queueSeconds               prometheus.Histogram
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: "glovebox", Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120, 600}
		return prometheus.HistogramOpts{Namespace: "glovebox", Name: name, Help: help, Buckets: buckets}
	}
	return &metrics{
		registry:       registry,
		runs:           counter("runs_total", "Finished runs.", "language", "status", "kind"),
		pool:           counter("pool_requests_total", "One-shot runs, by whether a sandbox was waiting.", "language", "result"),
		requests:       counter("http_requests_total", "Finished HTTP requests.", "route", "status"),
		runSeconds:     factory.NewHistogramVec(seconds("run_duration_seconds", "Time that runs took."), []string{"language", "kind"}),
		requestSeconds: factory.NewHistogramVec(seconds("http_request_duration_seconds", "Time that HTTP requests took."), []string{"route"}),
		queueSeconds:   factory.NewHistogram(seconds("queue_wait_seconds", "Time that runs waited for their turn.")),
	}
}

// watch adds the figures that are read when Prometheus asks.
func (m *metrics) watch(e *engine.Engine) {
	gauge := func(name, help string, read func(engine.Stats) float64) {
		options := prometheus.GaugeOpts{Namespace: "glovebox", Name: name, Help: help}
		m.registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return read(e.Stats()) }))
	}
	gauge("runs_running", "Runs in progress.", func(s engine.Stats) float64 { return float64(s.Running) })
	gauge("queue_length", "Runs that wait for their turn.", func(s engine.Stats) float64 { return float64(s.Queued) })
	gauge("runs_background", "Runs in the background or with tools that have not ended.", func(s engine.Stats) float64 { return float64(s.Background) })
	gauge("runs_waiting", "Runs that wait for their tools' results.", func(s engine.Stats) float64 { return float64(s.Waiting) })
	gauge("kept_results_bytes", "What background runs and their results hold, of limits.results_size.", func(s engine.Stats) float64 { return float64(s.KeptBytes) })
	gauge("pool_sandboxes", "Sandboxes that wait for a job.", func(s engine.Stats) float64 { return float64(s.Pooled) })
	gauge("server_memory_bytes", "Memory that requests and replies hold, of limits.server_memory.", func(engine.Stats) float64 { return float64(e.Budget().Used()) })
	gauge("sessions", "Live sessions.", func(s engine.Stats) float64 { return float64(s.Sessions) })
	gauge("session_memory_bytes", "Memory that sessions use.", func(s engine.Stats) float64 { return float64(s.SessionMemoryBytes) })
}

func (m *metrics) observeRun(run engine.Observation) {
	language, kind := string(run.Language), "session"
	if !run.Session {
		kind = "one_shot"
		result := "miss"
		if run.PoolHit {
			result = "hit"
		}
		m.pool.WithLabelValues(language, result).Inc()
	}
	m.runs.WithLabelValues(language, string(run.Status), kind).Inc()
	m.runSeconds.WithLabelValues(language, kind).Observe(run.Elapsed.Seconds())
	m.queueSeconds.Observe(run.Queued.Seconds())
}

func (m *metrics) observeRequest(pattern string, status int, elapsed time.Duration) {
	m.requests.WithLabelValues(pattern, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(pattern).Observe(elapsed.Seconds())
}

func (m *metrics) door() httpkit.Door {
	exposition := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return httpkit.Door{Name: "api", Routes: []httpkit.Route{{Pattern: "GET /metrics", Handle: httpkit.Wrap(exposition), Probe: true}}}
}
