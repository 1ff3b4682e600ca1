package fs

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// knownThreads is far more than the number of threads that list directories at once.
	knownThreads = 256
	// threadAge is how long a thread's process is remembered. It is too short for the
	// kernel to have given the thread's id to another.
	threadAge = time.Second
)

var (
	pendingMask = regexp.MustCompile(`(?m)^(?:SigPnd|ShdPnd):\s*([0-9a-f]+)$`)
	threadGroup = regexp.MustCompile(`(?m)^Tgid:\s*(\d+)$`)
)

type knownThread struct {
	process uint64
	read    time.Time
}

// The constructor fails only for a size below 1.
var threads, _ = lru.New[uint32, knownThread](knownThreads)

// statusOf fails for a thread that this process cannot see, as in another container.
func statusOf(thread uint32) ([]byte, error) {
	return os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
}

func pendingSignals(thread uint32) (pending uint64, isVisible bool) {
	status, err := statusOf(thread)
	for _, mask := range pendingMask.FindAllSubmatch(status, -1) {
		bits, _ := strconv.ParseUint(string(mask[1]), 16, 64)
		pending |= bits
	}
	return pending, err == nil
}

// processOf returns the process that a thread belongs to.
func processOf(thread uint32) (process uint64, isVisible bool) {
	known, ok := threads.Get(thread)
	if ok && time.Since(known.read) < threadAge {
		return known.process, true
	}
	status, _ := statusOf(thread)
	match := threadGroup.FindSubmatch(status)
	if match == nil {
		return 0, false
	}
	process, _ = strconv.ParseUint(string(match[1]), 10, 64)
	threads.Add(thread, knownThread{process: process, read: time.Now()})
	return process, true
}
