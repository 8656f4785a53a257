package member

import (
	"github.com/prometheus/client_golang/prometheus"

	"outcore/internal/cluster/job"
)

// stageMetrics collects a worker's work by the names of stages, such as "sort". Those are few, where jobs are many.
type stageMetrics func() map[string]job.Work

var (
	stageSeconds = prometheus.NewDesc("outcore_stage_seconds_total",
		"Time of the slots that ran a stage's tasks: reading, computing, writing, and waiting for them.", []string{"stage", "phase"}, nil)
	stageBytes = prometheus.NewDesc("outcore_stage_bytes_total",
		"Bytes that a stage's tasks read, wrote, moved from other workers, and spilled.", []string{"stage", "kind"}, nil)
	stageTasks   = prometheus.NewDesc("outcore_stage_tasks_total", "Tasks of a stage that finished.", []string{"stage"}, nil)
	stageRetries = prometheus.NewDesc("outcore_stage_retries_total", "Attempts at a stage's tasks that failed.", []string{"stage"}, nil)
)

// Describe implements prometheus.Collector.
func (stageMetrics) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{stageSeconds, stageBytes, stageTasks, stageRetries} {
		to <- metric
	}
}

// Collect implements prometheus.Collector.
func (byStage stageMetrics) Collect(to chan<- prometheus.Metric) {
	count := func(metric *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, value, labels...)
	}
	for name, w := range byStage() {
		count(stageTasks, float64(w.Tasks), name)
		count(stageRetries, float64(w.Retries), name)
		for phase, seconds := range map[string]float64{"reading": w.Reading, "computing": w.Computing, "writing": w.Writing, "waiting": w.Waiting} {
			count(stageSeconds, seconds, name, phase)
		}
		for kind, bytes := range map[string]int64{"read": w.Read, "written": w.Written, "moved": w.Moved, "spilled": w.Spilled} {
			count(stageBytes, float64(bytes), name, kind)
		}
	}
}
