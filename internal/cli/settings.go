package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bergfs/internal/stack"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// settings are the flags of every command that reads a source.
type settings struct {
	// pairs are the -p flags as typed. They may be secret, so they are not parsed
	// where an error would quote them.
	pairs      []string
	properties storage.Properties
	config     stack.Config
	logFile    logFile
	logLevel   slog.Level
	logJSON    bool
}

// option is a flag with a parser of its own.
type option struct {
	kind, text string
	parse      func(string) error
}

func (o *option) String() string { return o.text }
func (o *option) Type() string   { return o.kind }

func (o *option) Set(text string) error {
	o.text = text
	return o.parse(text)
}

// define adds a flag, and applies its default if it has one.
func define(command *cobra.Command, name, kind, initial, help string, parse func(string) error) {
	if initial != "" {
		_ = parse(initial) // the defaults are all valid
	}
	command.Flags().Var(&option{kind, initial, parse}, name, help)
}

func addSettings(command *cobra.Command) *settings {
	s, flags := new(settings), command.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&s.pairs, "property", "p", nil, "an Iceberg property as `KEY=VALUE`, such as s3.endpoint, token or warehouse")
	define(command, "remap", "OLD=NEW", "", "read what is recorded under OLD from NEW", s.addRemap)
	flags.StringArrayVar(&s.config.AllowedDirs, "allow-path", nil, "also serve local files under `DIR`")
	define(command, "refresh", "DURATION", "2s", "how stale a moving name, such as current, may be", parseDuration(&s.config.Refresh, 0))
	define(command, "timezone", "ZONE", "UTC", "the zone of times written without one", s.setZone)
	flags.BoolVar(&s.config.StrictData, "strict-data", false, "refuse to open a file under data/ that holds deleted rows")
	flags.StringVar(&s.config.CacheDir, "cache-dir", "", "keep rendered and fetched bytes in `DIR` (default ~/.cache/bergfs)")
	define(command, "cache-size", "SIZE", "10G", "the most disk space for that", parseSize(&s.config.CacheSize, 0))
	define(command, "memory", "SIZE", "1G", "the memory to stay within", parseSize(&s.config.Memory, minMemory))
	define(command, "max-render", "SIZE", "4G", "the most stored bytes to render into one file of a mount", parseSize(&s.config.MaxRender, 0))
	define(command, "timeout", "DURATION", "30s", "how long a catalog or a store may be silent", parseDuration(&s.config.Timeout, time.Millisecond))
	flags.StringVar(&s.logFile.path, "log-file", "", "append the log to `FILE` instead of standard error")
	define(command, "log-level", "LEVEL", "info", "debug, info, warn or error", s.setLogLevel)
	define(command, "log-format", "FORMAT", "text", "text or json", s.setLogFormat)

	complete := func(flag string, words ...string) {
		_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	}
	complete("log-level", "debug", "info", "warn", "error")
	complete("log-format", "text", "json")
	_ = command.RegisterFlagCompletionFunc("property", completeProperty)
	_, _ = command.MarkFlagDirname("cache-dir"), command.MarkFlagDirname("allow-path")
	command.PreRunE = func(*cobra.Command, []string) error { return s.parseProperties() }
	return s
}

// addFeeds gives --feeds to a command. Only one that reads nothing but the stack's Root
// may have it, as any other would get round the feeds.
func (s *settings) addFeeds(command *cobra.Command) {
	define(command, "feeds", "FILE", "", "show only the feeds in FILE, instead of the tables", s.setFeeds)
	_ = command.MarkFlagFilename("feeds", "yaml", "yml")
}

// setFeeds refuses the empty path of an unset variable, which would show every table.
func (s *settings) setFeeds(path string) (err error) {
	if path == "" {
		return errors.New("name a feeds file")
	}
	s.config.Feeds, err = filepath.Abs(path)
	return err
}

func (s *settings) parseProperties() error {
	s.properties = storage.Properties{}
	for i, pair := range s.pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return fmt.Errorf("-p number %d is not KEY=VALUE", i+1)
		}
		s.properties[key] = strings.TrimRight(value, "\r\n") // as read from a file made on Windows
	}
	return nil
}

// A path can hold "=", so the one that starts another path or URL is preferred.
var remapSpelling = regexp.MustCompile(`^(.+?)=((?:\.{0,2}/|[a-z][a-z0-9]*:/).*)$|^([^=]+)=(.+)$`)

func (s *settings) addRemap(text string) error {
	m := remapSpelling.FindStringSubmatch(text)
	if m == nil {
		return errors.New("write it like hdfs://host:9000/warehouse=/mnt/copy")
	}
	s.config.Remaps = append(s.config.Remaps, resolver.Remap{From: m[1] + m[3], To: m[2] + m[4]})
	return nil
}

func (s *settings) setZone(name string) (err error) {
	if s.config.Zone, err = time.LoadLocation(name); err == nil {
		return nil
	}
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if moment, err := time.Parse(layout, name); err == nil {
			_, offset := moment.Zone()
			s.config.Zone = time.FixedZone(name, offset)
			return nil
		}
	}
	return errors.New("write it like Europe/Berlin, +01:00, UTC or Local")
}

func (s *settings) setLogLevel(name string) error {
	if s.logLevel.UnmarshalText([]byte(strings.TrimSuffix(strings.ToLower(name), "ing"))) != nil {
		return errors.New("use debug, info, warn or error")
	}
	return nil
}

func (s *settings) setLogFormat(name string) error {
	if s.logJSON = name == "json"; !s.logJSON && name != "text" {
		return errors.New("use text or json")
	}
	return nil
}

// parseDuration takes a bare number as seconds.
func parseDuration(into *time.Duration, least time.Duration) func(string) error {
	return func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		if *into, err = time.ParseDuration(text); err != nil || *into < least {
			return fmt.Errorf("write it like 500ms, 30s or 5m, and at least %s", least)
		}
		return nil
	}
}

// minMemory is about what bergfs takes before it has read anything.
const minMemory = 16 << 20

// parseSize takes K, M, G and T as powers of 1024, as Unix tools do.
func parseSize(into *int64, least uint64) func(string) error {
	return func(text string) error {
		if text = strings.TrimSpace(text); text != strings.TrimRight(text, "kmgtKMGT") {
			text += "iB"
		}
		size, err := humanize.ParseBytes(text)
		if err != nil || size < least || size > math.MaxInt64/2 || strings.Contains(text, ",") {
			return fmt.Errorf("write it like 512M or 10G, and at least %s", humanize.IBytes(least))
		}
		*into = int64(size)
		return nil
	}
}
