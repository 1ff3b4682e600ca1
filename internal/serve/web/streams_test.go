package web_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
)

func readNext(t *testing.T, body io.Reader, length int) string {
	t.Helper()
	text := make([]byte, length)
	_, err := io.ReadFull(body, text)
	require.NoError(t, err)
	return string(text)
}

func readRest(t *testing.T, body io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(body)
	require.NoError(t, err)
	return string(text)
}

// leastMemory leaves room for four streams.
func leastMemory(config *stack.Config) { config.Memory = 64 << 20 }

func TestAFileArrivesBeforeItsEndIsKnown(t *testing.T) {
	t.Parallel()
	for _, start := range []string{"id\n", strings.Repeat("1\n", 100_000)} {
		resume := make(chan struct{})
		file := pausing(start, "2\n", resume)
		_, client := serveFiles(t, testserve.Options{}, map[string]*scriptedFile{"a.csv": file})
		body := client.Open("/files/a.csv")
		assert.Equal(t, start, readNext(t, body, len(start)))
		close(resume)
		assert.Equal(t, "2\n", readRest(t, body))
		assert.Zero(t, file.sizings.Load())
	}
}

func TestRendersAreBoundedForEachUser(t *testing.T) {
	t.Parallel()
	start := strings.Repeat("1\n", 40_000)
	resume := make(chan struct{})
	files := map[string]*scriptedFile{"slow.csv": pausing(start, "", resume), "quick.csv": writing("id\n", nil)}
	users := "users:\n" + testserve.User("alice", "/") + testserve.User("bob", "/")
	_, client := serveFiles(t, testserve.Options{Users: users, Renders: 1}, files)
	slow := client.As("alice").Open("/files/slow.csv")
	readNext(t, slow, len(start))

	refused := client.As("alice").Get("/files/quick.csv")
	assert.Equal(t, http.StatusTooManyRequests, refused.Status)
	assert.Contains(t, refused.Body, "the most is 1")
	assert.NotEmpty(t, refused.Header.Get("Retry-After"))
	assert.Equal(t, "id\n", client.As("bob").Read("/files/quick.csv"))

	close(resume)
	readRest(t, slow)
	assert.Equal(t, "id\n", client.As("alice").Read("/files/quick.csv"))
}

func TestAStalledClientGivesWayAndStillGetsItsFile(t *testing.T) {
	t.Parallel()
	// This is more than the sockets' buffers hold.
	var text strings.Builder
	for i := 0; text.Len() < 24<<20; i++ {
		fmt.Fprintf(&text, "%01000d\n", i)
	}
	for _, isTooLarge := range []bool{false, true} {
		t.Run(fmt.Sprint("too large: ", isTooLarge), func(t *testing.T) {
			t.Parallel()
			var running atomic.Int64
			large := &scriptedFile{isTooLarge: isTooLarge, write: func(_ context.Context, w io.Writer) error {
				running.Add(1)
				defer running.Add(-1)
				_, err := io.WriteString(w, text.String())
				return err
			}}
			resume := make(chan struct{})
			files := map[string]*scriptedFile{"large.csv": large, "other.csv": pausing("id\n", "", resume)}
			_, client := serveFiles(t, testserve.Options{Users: "users:\n" + testserve.User("alice", "/"), Renders: 1}, files)
			client = client.As("alice")
			stalled := client.Open("/files/large.csv")
			require.Eventually(t, func() bool { return running.Load() == 0 }, testserve.Patience, time.Millisecond)
			other := client.Open("/files/other.csv")
			// The other file now has the user's only render, for longer than a new request waits.
			time.AfterFunc(2500*time.Millisecond, func() { close(resume) })
			assert.True(t, text.String() == readRest(t, stalled), "the rest follows on from what was sent")
			assert.Equal(t, "id\n", readRest(t, other))
		})
	}
}

func TestAClientThatLeavesEndsItsRender(t *testing.T) {
	t.Parallel()
	start := strings.Repeat("1\n", 40_000)
	server, client := serveFiles(t, testserve.Options{}, map[string]*scriptedFile{"a.csv": pausing(start, "", nil)})
	response, err := client.Send(http.MethodGet, "/files/a.csv")
	require.NoError(t, err)
	readNext(t, response.Body, len(start))
	require.NoError(t, response.Body.Close())
	server.AwaitLog("path=/files/a.csv result=left")
	server.Tree.IsQuiet()
}

func TestACrowdGetsItsRows(t *testing.T) {
	t.Parallel()
	_, client := serve(t, testcorpus.Warehouse, testserve.Options{IsPublic: true, Edit: leastMemory})
	var crowd sync.WaitGroup
	for id, snapshot := range testcorpus.AnswerFor(t, testcorpus.Orders).Snapshots {
		for range 23 {
			crowd.Go(func() {
				answer := client.Get(orders + "rows/" + id + "/all.jsonl")
				assert.NoError(t, answer.Broken)
				assert.Equal(t, testcorpus.BagOf(t, snapshot.Rows), testcorpus.BagOf(t, testcorpus.Lines(answer.Body)))
			})
		}
	}
	crowd.Wait()
}
