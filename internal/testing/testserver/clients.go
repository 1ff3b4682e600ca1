package testserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// clientTimeout ends a client that retries for ever.
const clientTimeout = 5 * time.Minute

// packageDir is where the test binary started, before any t.Chdir.
var packageDir, _ = os.Getwd()

const catalogPrelude = `
import json, os, sys
import pyarrow as pa
from pyiceberg.catalog import load_catalog
catalog = load_catalog("` + CatalogName + `", **json.loads(os.environ["CATALOG_PROPERTIES"]))
`

// Python runs a program with PyIceberg, PyArrow, pandas, DuckDB and Polars at
// hand, and returns what it printed.
func Python(t testing.TB, program string, args ...string) string {
	t.Helper()
	return python(t, nil, program, args)
}

// Python runs a program in which catalog is a PyIceberg catalog on the server,
// and json, os, sys and pa (PyArrow) are imported. HDFS needs Java instead.
func (s *Server) Python(t testing.TB, program string, args ...string) string {
	t.Helper()
	settings := s.PyIcebergProperties()
	maps.Copy(settings, s.PyArrowProperties(t))
	properties, err := json.Marshal(settings)
	require.NoError(t, err)
	return python(t, []string{"CATALOG_PROPERTIES=" + string(properties)}, catalogPrelude+program, args)
}

func python(t testing.TB, env []string, program string, args []string) string {
	t.Helper()
	return run(t, env, tool(t, "python/bin/python"), append([]string{"-c", program}, args...))
}

// Java runs one source file with Iceberg Java and Hadoop on the class path, and
// returns what it printed.
func Java(t testing.TB, source string, args ...string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "Main.java")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o644))
	jars := tool(t, "trino")
	options := []string{"-XX:TieredStopAtLevel=1", "-cp", jars + "/*:" + jars + "/hdfs/*", file}
	return run(t, []string{"HADOOP_USER_NAME=" + User}, "java", append(options, args...))
}

func run(t testing.TB, env []string, program string, args []string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), clientTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	cmd.Env = append(environment(cmd.Dir), env...)
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s said:\n%s", program, &stderr)
	return string(stdout)
}

// environment keeps the developer's own credentials, proxies and configuration
// files away from servers and clients.
func environment(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"LANG=C.UTF-8",
		"BERGFS_TOOLS=" + toolsDir(),
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_REGION=" + Region,
		"AWS_DEFAULT_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + User,
		"AWS_SECRET_ACCESS_KEY=" + Secret,
	}
}

func toolsDir() string { return cmp.Or(os.Getenv("BERGFS_TOOLS"), "/opt/bergfs-test") }

func tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(toolsDir(), name)
	_, err := os.Stat(path)
	require.NoError(t, err, "run scripts/servers/install")
	return path
}

// RepositoryDir is the nearest directory with a go.mod, from the test's package up.
func RepositoryDir() string {
	dir := packageDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}
