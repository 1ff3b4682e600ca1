package forensics

import (
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestTheDiffCommandOnATerminal(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(row(1, "ash"))
	table.Commit(testtable.Change{Remove: testtable.All, Add: []testtable.Data{{Rows: []testtable.Row{row(1, "\x1b[2J\u009b")}}}})
	shown := func(noColour, format string) string {
		screen, terminal := e2e.NewTerminal(t)
		command := exec.CommandContext(t.Context(), e2e.Program, "diff", table.Dir, "rows/main~1", "rows/main", "--by", "id", "--format", format)
		command.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR="+noColour)
		command.Stdout = terminal
		require.NoError(t, command.Run())
		require.NoError(t, terminal.Close())
		text, _ := io.ReadAll(screen) // a terminal ends in EIO
		return string(text)
	}

	coloured := shown("", "text")
	assert.Contains(t, coloured, "\x1b[7mash\x1b[27m")
	assert.NotContains(t, coloured, "\x1b[2J")
	for format, want := range map[string]string{"text": "[-ash-]", "csv": "UPDATE_AFTER", "jsonl": "UPDATE_AFTER"} {
		plain := shown("1", format)
		assert.Contains(t, plain, want)
		assert.NotRegexp(t, "[\x1b\u009b]", plain, format)
	}
}
