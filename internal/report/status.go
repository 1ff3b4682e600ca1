package report

import (
	"bytes"
	"time"

	"bergfs/internal/monitor"
)

// statusJSON is the contents of status.json.
type statusJSON struct {
	Release  string           `json:"version"`
	Source   string           `json:"source"`
	Started  string           `json:"started-at"`
	Counters map[string]int64 `json:"counters"`
	Work     []workJSON       `json:"work"`
}

// workJSON is one piece of work in progress.
type workJSON struct {
	Activity string `json:"activity"`
	Path     string `json:"path"`
	Started  string `json:"started-at"`
	Done     int64  `json:"done"`
	Total    int64  `json:"total"`
	Unit     string `json:"unit"`
}

// Status returns status.json. It leaves out the metrics that reading it would change,
// so that its size is still right when tar opens it.
func Status(release, source string, started time.Time, metrics []monitor.Metric, working []*monitor.Work) []byte {
	status := statusJSON{
		Release:  release,
		Source:   source,
		Started:  started.UTC().Format(time.RFC3339),
		Counters: map[string]int64{},
		Work:     []workJSON{},
	}
	for _, work := range working {
		shown := workJSON{Activity: work.Activity, Path: work.Subject, Started: work.Started.UTC().Format(time.RFC3339)}
		shown.Done, shown.Total, shown.Unit = work.Meter.Counts()
		status.Work = append(status.Work, shown)
	}
	for _, metric := range metrics {
		if !metric.Unsteady {
			status.Counters[metric.Name] = metric.Value()
		}
	}
	var text bytes.Buffer
	// Strings and numbers always encode, and a buffer takes every write.
	_ = writeJSON(&text, status)
	return text.Bytes()
}
