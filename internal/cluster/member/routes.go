package member

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/worker"
)

// monitoringRoutes returns the health check, which needs no token, and the metrics.
func (m *member) monitoringRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.worker.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", peer.Guard(m.Access.Token, promhttp.HandlerFor(m.metrics(), promhttp.HandlerOpts{DisableCompression: true})))
	return mux
}

func (m *member) metrics() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stageMetrics(m.worker.StageWork))
	counter := func(name, help string, value func(worker.Stats) int64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Namespace: "outcore", Name: name, Help: help},
			func() float64 { return float64(value(m.worker.Stats())) }))
	}
	gauge := func(name, help string, value func() int64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "outcore", Name: name, Help: help},
			func() float64 { return float64(value()) }))
	}
	counter("tasks_done_total", "Tasks finished.", func(s worker.Stats) int64 { return s.Done })
	counter("tasks_failed_total", "Attempts at tasks that failed.", func(s worker.Stats) int64 { return s.Failed })
	counter("read_bytes_total", "Bytes that disks and S3 delivered to tasks.", func(s worker.Stats) int64 { return s.Read })
	counter("written_bytes_total", "Bytes of elements that tasks wrote.", func(s worker.Stats) int64 { return s.Written })
	counter("moved_bytes_total", "Bytes of elements that tasks read from other workers.", func(s worker.Stats) int64 { return s.Moved })
	gauge("tasks_running", "Tasks under way.", func() int64 { return int64(m.worker.Stats().Running) })
	gauge("jobs", "Jobs that this worker takes part in.", func() int64 { return int64(m.worker.Stats().Jobs) })
	gauge("slots", "Tasks that can run at once.", func() int64 { return int64(m.worker.Budget.Slots) })
	gauge("memory_budget_bytes", "The value of --memory.", func() int64 { return m.Memory })
	gauge("scheduler", "1 if this worker is the scheduler.", func() int64 {
		if m.worker.Scheduling.Load() {
			return 1
		}
		return 0
	})
	return registry
}
