package watch

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/feeds"
)

// commandPatience is how long a command has to end after SIGTERM.
const commandPatience = 10 * time.Second

// event is one new version.
type event struct {
	subjectName
	SnapshotID string `json:"snapshot-id"`
	// PreviousID is the last version that was delivered, or the one at which the watch began.
	PreviousID    string `json:"previous-snapshot-id"`
	CommittedAt   string `json:"committed-at,omitempty"`
	MadeCurrentAt string `json:"made-current-at,omitempty"`
	Path          string `json:"path"`
	// Changes is the directory that leads from the previous version, if there is one.
	Changes string `json:"changes,omitempty"`
	// IsAfterGap says that versions may have been missed.
	IsAfterGap bool `json:"gap,omitempty"`
}

func newEvent(subject subjectName, s sight, previous string, version feeds.Version) *event {
	e := &event{
		subjectName: subject,
		SnapshotID:  version.Name(),
		PreviousID:  previous,
		Path:        s.pathOf(version.Name()),
		Changes:     s.pathOfChanges(previous, version.Name()),
	}
	if version.Snapshot != nil {
		e.CommittedAt = version.Snapshot.Time().Format(iceberg.TimeLayout)
		e.MadeCurrentAt = version.From.Format(iceberg.TimeLayout)
	}
	return e
}

func (e *event) print(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(e)
}

// environment sets every variable, so that none is inherited from an outer watch.
func (e *event) environment() []string {
	gap := ""
	if e.IsAfterGap {
		gap = "1"
	}
	return []string{
		"BERGFS_TABLE=" + e.Table,
		"BERGFS_FEED=" + e.Feed,
		"BERGFS_SNAPSHOT_ID=" + e.SnapshotID,
		"BERGFS_PREVIOUS_SNAPSHOT_ID=" + e.PreviousID,
		"BERGFS_COMMITTED_AT=" + e.CommittedAt,
		"BERGFS_MADE_CURRENT_AT=" + e.MadeCurrentAt,
		"BERGFS_PATH=" + e.Path,
		"BERGFS_CHANGES=" + e.Changes,
		"BERGFS_GAP=" + gap,
	}
}

// run starts a command as it was typed, without a shell. One that was told to stop has
// failed, whatever its status.
func (e *event) run(ctx context.Context, arguments []string, output, errorOutput io.Writer) error {
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Env = append(os.Environ(), e.environment()...)
	command.Stdout = output
	command.Stderr = errorOutput
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = commandPatience
	return command.Run()
}
