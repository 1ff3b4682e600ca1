package commands

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestAKilledCopyLeavesTheOldOneWhole(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(testtable.Row{"id": 1})
	out := t.TempDir()
	args := []string{"cp", table.Dir, "rows/current/csv", out + "/dest"}
	succeeds(t, e2e.Run(t, args...))
	old := e2e.List(t, out+"/dest")

	const files = 300
	var change testtable.Change
	for id := range files {
		change.Add = append(change.Add, testtable.Data{Rows: []testtable.Row{{"id": id}}})
	}
	table.Commit(change)
	copying := start(t, exec.Command(e2e.Program, args...))
	e2e.Eventually(t, "it has begun to write", func() bool {
		staged, err := filepath.Glob(out + "/.bergfs-cp-*/next/*")
		require.NoError(t, err)
		return len(staged) > 0 || copying.hasExited()
	})
	copying.signal(syscall.SIGKILL)
	// On a busy host, the copy can be whole before the signal comes.
	if names := e2e.List(t, out+"/dest"); len(names) != files+1 {
		assert.Equal(t, old, names)
	}
	assert.Equal(t, "id,name\n1,\n", string(e2e.Read(t, out+"/dest/"+old[0])))

	succeeds(t, e2e.Run(t, args...))
	assert.Len(t, e2e.List(t, out+"/dest"), files+1)
	assert.Equal(t, []string{"dest"}, e2e.List(t, out))
}
