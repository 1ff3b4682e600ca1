//go:build servers

package serving

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

// missing is how the clients say that something does not exist.
const missing = `(?i)not ?found|no ?such|\b404\b|does(n't| not) exist`

func TestDamageIsNeverAMissingFile(t *testing.T) {
	t.Parallel()
	const view = "shop/orders/rows/" + testcorpus.Repair
	for name, fileOf := range map[string]func(*testcorpus.Copy) string{
		"metadata":  (*testcorpus.Copy).MetadataFile,
		"manifest":  func(table *testcorpus.Copy) string { return table.ManifestList(testcorpus.Repair) },
		"data file": func(table *testcorpus.Copy) string { return table.DataFile(testcorpus.Load1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table := testcorpus.CopyOf(t, testcorpus.Orders)
			testcorpus.Halved(t, fileOf(table))
			s := serveAll(t, table.Warehouse)
			results := map[string]e2e.Result{
				"curl":        s.run(t, "curl", curl{server: s}.arguments(s.url("http")+"/files/"+view+"/all.csv")...),
				"rclone":      rclone{server: s}.call(t, "copy", ":s3:bergfs/"+view+"/csv", t.TempDir()),
				"sftp get":    openSSH{server: s}.commands(t, "get "+view+"/all.csv"),
				"sftp get -R": openSSH{server: s}.commands(t, "get -R "+view+"/csv"),
				"scp":         s.run(t, "scp", append(s.sshOptions(), sshLogin+":"+view+"/all.csv", t.TempDir())...),
				"lftp":        lftp{server: s}.batch(t, s.script(t, []string{"mirror /" + view + "/csv " + t.TempDir()}, asItIs)),
				"sshfs":       s.run(t, "cat", s.sshfs(t)+"/"+view+"/all.csv"),
			}
			for client, result := range results {
				assert.NotZero(t, result.Status, client)
				assert.NotEmpty(t, result.Stderr, client)
				assert.NotRegexp(t, missing, result.Stderr, client)
			}
			assert.Contains(t, results["sftp get"].Stderr, "bergfs: /"+view+"/all.csv: ", "OpenSSH shows no cause by itself")
			for library, got := range s.frames(t, view)[view] {
				assert.NotEmpty(t, got.Error, library)
				assert.NotRegexp(t, missing, got.Error, library)
			}
		})
	}
}

func TestSshfsReadsAWholeFileAfterARepair(t *testing.T) {
	t.Parallel()
	table := testcorpus.CopyOf(t, testcorpus.Orders)
	s := serveAll(t, table.Warehouse)
	file := s.sshfs(t) + "/shop/orders/rows/" + testcorpus.Load1 + "/all.jsonl"
	stored := table.DataFile(testcorpus.Load1)
	require.NoError(t, os.Rename(stored, s.path("aside")))
	assert.FileExists(t, file)

	require.NoError(t, os.Rename(s.path("aside"), stored))
	var text []byte
	e2e.Eventually(t, "the file opens", func() bool {
		var err error
		text, err = os.ReadFile(file)
		return err == nil
	})
	assert.Equal(t, e2e.BagOf(t, table.Answer.Snapshots[testcorpus.Load1].Rows), e2e.BagOf(t, e2e.Lines(text)))
}
