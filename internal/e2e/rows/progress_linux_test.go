package rows

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
)

// stalledCat starts bergfs cat, which stalls on a full pipe until finish reads its output.
func stalledCat(t *testing.T, source string, stderr io.Writer) (finish func() []byte) {
	command := exec.CommandContext(t.Context(), e2e.Program, "cat", source, "rows/current/all.csv")
	command.Stderr = stderr
	pipe, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	stdout := bufio.NewReader(pipe)
	_, err = stdout.Peek(1)
	require.NoError(t, err)
	return func() []byte {
		output, err := io.ReadAll(stdout)
		require.NoError(t, err)
		require.NoError(t, command.Wait())
		return output
	}
}

func TestCatShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	const eraseLine = "\r\x1b[K"
	table := rowstest.TableOfFiles(t, 1, 20_000)
	screen, terminal := e2e.NewTerminal(t)
	var piped bytes.Buffer
	finishPiped, finishOnTerminal := stalledCat(t, table.Dir, &piped), stalledCat(t, table.Dir, terminal)
	require.NoError(t, terminal.Close())

	// By the second drawing, the run that started first has had longer still.
	drawings, shown := bufio.NewReader(screen), ""
	for strings.Count(shown, "%") < 2 {
		drawing, err := drawings.ReadString('%')
		require.NoError(t, err, shown)
		shown += drawing
	}
	want := rowstest.CSVOf(table.Current().Rows())
	rowstest.Same(t, want, finishPiped(), "with a pipe")
	rowstest.Same(t, want, finishOnTerminal(), "with a terminal")

	rest, _ := io.ReadAll(drawings) // a terminal ends in EIO
	shown += string(rest)
	assert.Contains(t, shown, "of 20,000 rows")
	assert.True(t, strings.HasSuffix(shown, eraseLine), "the meter is erased: %q", shown)
	assert.Empty(t, piped.String())
}
