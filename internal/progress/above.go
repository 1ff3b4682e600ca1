package progress

import (
	"fmt"
	"io"
)

// Above returns a writer for output that shares the meter's screen while the work goes on.
// The meter is erased before each write, and comes back once a line has ended.
func (m *Meter) Above(output io.Writer) io.Writer {
	if m == nil {
		return output
	}
	return above{meter: m, output: output}
}

type above struct {
	meter  *Meter
	output io.Writer
}

func (a above) Write(p []byte) (int, error) {
	m := a.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shown && m.output != nil {
		fmt.Fprint(m.output, eraseLine)
		m.shown = false
	}
	if len(p) > 0 {
		m.midLine = p[len(p)-1] != '\n'
	}
	return a.output.Write(p)
}
