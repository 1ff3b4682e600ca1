package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
)

var commands = []string{"demo", "mount", "unmount", "ls", "cat", "cp", "resolve", "watch", "verify"}

func TestHelp(t *testing.T) {
	t.Parallel()
	overview := succeeds(t, e2e.Run(t, "--help"))
	assert.Contains(t, overview, "Apache Iceberg")
	assert.Equal(t, overview, succeeds(t, e2e.Run(t, "help")))
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			assert.Regexp(t, `(?m)^  `+command+` +[A-Z]`, overview)
			help := succeeds(t, e2e.Run(t, command, "--help"))
			assert.Contains(t, help, "Usage:\n  bergfs "+command+" ")
			assert.Equal(t, help, succeeds(t, e2e.Run(t, "help", command)))
		})
	}
	for _, command := range []string{"ls", "cat", "cp", "resolve"} {
		assert.Contains(t, succeeds(t, e2e.Run(t, command, "--help")), "PATH starts at the top")
	}
	help := succeeds(t, e2e.Run(t, "mount", "-h"))
	for flag := range strings.FieldsSeq(`-p --daemon --remap --allow-path --refresh --timezone --strict-data --cache-dir
		--cache-size --memory --max-render --timeout --allow-other --metrics --log-file --log-level`) {
		assert.Regexp(t, `(?m)^ +`+flag+`[ ,]`, help)
	}
	for _, source := range []string{"s3://", "gs://", "abfss://", "hdfs://", "https://", "sqlite:", "thrift://", "glue:", "catalog:NAME"} {
		assert.Contains(t, help, source)
	}
	assert.Regexp(t, `--refresh .*\(default 2s\)`, help)
	assert.Regexp(t, `--timezone .*\(default UTC\)`, help)
}

func TestVersion(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `^bergfs \S+\n$`, succeeds(t, e2e.Run(t, "--version")))
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"zsh", "fish"} {
		assert.Contains(t, succeeds(t, e2e.Run(t, "completion", shell)), "bergfs")
	}
	assert.Contains(t, e2e.Shell(t, "", `source <(bergfs completion bash); complete -p bergfs`), "-F __start_bergfs")

	// The scripts of all shells ask the command itself.
	m := e2e.Mount(t, e2e.Warehouse)
	for want, typed := range map[string][]string{
		"mount":      {"mo"},
		"--timezone": {"mount", "--timez"},
		"debug":      {"mount", "--log-level", ""},
		m.Dir:        {"unmount", ""},
	} {
		assert.Regexp(t, `(?m)^\Q`+want+`\E(\t|$)`, succeeds(t, e2e.Run(t, append([]string{"__complete"}, typed...)...)))
	}
	assert.Contains(t, succeeds(t, e2e.Run(t, "__complete", "ls", "-p", "s3.")), "s3.endpoint")
}

func TestWrongCalls(t *testing.T) {
	t.Parallel()
	for call, want := range map[string]string{
		"mout":             "mount", // as a suggestion
		"--bogus":          "--bogus",
		"mount":            "a SOURCE and a MOUNTPOINT",
		"mount a":          "a SOURCE and a MOUNTPOINT",
		"mount a b c":      "a SOURCE and a MOUNTPOINT",
		"mount a b --demo": "--demo",
		"unmount":          "a MOUNTPOINT",
		"demo a b":         "at most a MOUNTPOINT",
		"ls":               "a SOURCE",
		"cat a":            "at least one PATH",
		"cp a b":           "a SOURCE, a PATH and a DEST",
		"resolve a":        "a SOURCE and a PATH",
		"watch a b echo":   "any COMMAND after --",
		"ls a --feeds=":    "name a feeds file",
		"ls a --refresh":   "needs an argument",
	} {
		t.Run(call, func(t *testing.T) {
			refused(t, e2e.Exec(t, t.TempDir(), e2e.Program, strings.Fields(call)...), wrongCall, want, "Usage: bergfs", "--help")
		})
	}
	// An unset shell variable must not mean the working directory.
	refused(t, e2e.Exec(t, t.TempDir(), e2e.Program, "mount", "", t.TempDir()), wrongCall, "a SOURCE")
	refused(t, e2e.Exec(t, t.TempDir(), e2e.Program, "mount", "missing", ""), wrongCall, "a MOUNTPOINT")
}

func TestAnUnknownFlagGetsASuggestion(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--deamon":                "did you mean --daemon?",
		"--allow_other":           "did you mean --allow-other?",
		"--s3.endpoint=x":         "write -p s3.endpoint=VALUE",
		"--token=a-pasted-secret": "write -p token=VALUE",
	} {
		result := e2e.Run(t, "mount", "a", "b", flag)
		refused(t, result, wrongCall, "unknown flag", want)
		assert.NotContains(t, result.Stderr, "a-pasted-secret")
	}
	for _, call := range []string{"mount a b --nothing-like-it", "mount a b -d", "unmount a --token=x"} {
		assert.NotContains(t, e2e.Run(t, strings.Fields(call)...).Stderr, "remedy", call)
	}
}

func TestBadFlagValues(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--refresh=soon":       "like 500ms",
		"--refresh=-1s":        "at least 0s",
		"--timeout=0":          "at least 1ms",
		"--timezone=Mars/Base": "like Europe/Berlin",
		"--memory=lots":        "like 512M",
		"--memory=512":         "at least 16 MiB",
		"--cache-size=-1":      "like 512M",
		"--max-render=1,5G":    "like 512M",
		"--remap=nothing":      "like hdfs://",
		"--log-level=loud":     "debug, info, warn or error",
		"--log-format=xml":     "text or json",
		"--umask=999":          "octal",
		"--uid=no-such-user":   "a number, or a name",
		"--gid=-1":             "a number, or a name",
		"--daemon=maybe":       "maybe",
	} {
		t.Run(flag, func(t *testing.T) {
			name, _, _ := strings.Cut(flag, "=")
			refused(t, e2e.Run(t, "mount", e2e.Warehouse, t.TempDir()+"/missing", flag), wrongCall, name, want)
		})
	}
	result := e2e.Run(t, "ls", e2e.Warehouse, "-p", "a-pasted-secret")
	refused(t, result, wrongCall, "KEY=VALUE")
	assert.NotContains(t, result.Stderr, "a-pasted-secret")
}

func TestFlagValuesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--refresh 5 --timeout 1.5m --memory 2g --cache-size 500MB --max-render 1GiB",
		"--refresh 0 --timezone +05:30 --log-level WARNING",
		"--timezone Local --log-format json --remap s3://a/k=v=/b/k=v",
	} {
		assert.Equal(t, "customers\norders\n", succeeds(t, e2e.Run(t, append([]string{"ls", e2e.Warehouse, "shop"}, strings.Fields(flags)...)...)))
	}
}
