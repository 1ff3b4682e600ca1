package cli

import (
	"os"
	"sync"
)

// logFile can be opened again, after logrotate has moved it away.
type logFile struct {
	path string
	mu   sync.Mutex
	file *os.File
}

func (l *logFile) reopen() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.file
	if l.file = file; old != nil {
		return old.Close()
	}
	return nil
}

func (l *logFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Write(line)
}
