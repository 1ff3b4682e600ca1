package cli

import (
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// fromMountHelper returns the arguments of a command line. mount(8) calls
// mount.bergfs, and mount.fuse calls bergfs, as: SOURCE DIR [-sfnv] -o OPTIONS.
func fromMountHelper(root *cobra.Command, argv []string) []string {
	args := argv[1:]
	if !strings.HasPrefix(filepath.Base(argv[0]), "mount.") {
		if _, _, unknown := root.Find(args); unknown == nil || len(args) < 4 || args[2] != "-o" {
			return args
		}
	}
	mount := []string{"mount", "--daemon"}
	for i := 0; i < len(args); i++ {
		switch args[i] {
		case "-f": // a rehearsal
			return []string{"--version"}
		case "-t":
			i++
		case "-s", "-n", "-v":
		default:
			mount = append(mount, args[i])
		}
	}
	return mount
}

// genericOptions are for mount(8) and systemd, or say what bergfs does anyway. It
// is read-only even when asked for rw, which mount(8) passes by default.
var genericOptions = strings.Fields(`ro rw defaults auto noauto nofail _netdev user users nouser owner group comment
	dev nodev suid nosuid exec atime noatime relatime norelatime strictatime diratime nodiratime lazytime
	async sync default_permissions`)

// applyOptions reads -o: flags by their names, properties, and generic options.
func (m *mounter) applyOptions(command *cobra.Command, lists []string) error {
	for _, option := range splitOptions(strings.Join(lists, ",")) {
		name, value, hasValue := strings.Cut(option, "=")
		flag := command.Flags().Lookup(strings.ReplaceAll(name, "_", "-"))
		switch {
		case option == "" || slices.Contains(genericOptions, name) || strings.HasPrefix(strings.ToLower(name), "x-"):
		case name == "noexec":
			m.kernel.Flags = append(m.kernel.Flags, name)
		case flag != nil && name != "options":
			if !hasValue {
				value = flag.NoOptDefVal
			}
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("the mount option %s: %w", name, err)
			}
		case hasValue && (isProperty(name) || strings.Contains(name, ".")):
			m.pairs = append(m.pairs, option)
		default:
			return fmt.Errorf("unknown mount option %q", name)
		}
	}
	return nil
}

// splitOptions keeps together what is in double quotes, as mount(8) does.
func splitOptions(list string) []string {
	options, quoted := []string{""}, false
	for _, c := range []byte(list) {
		switch {
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			options = append(options, "")
		default:
			options[len(options)-1] += string([]byte{c})
		}
	}
	return options
}

func lookupUser(name string) (string, error) {
	found, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return found.Uid, nil
}

func lookupGroup(name string) (string, error) {
	found, err := user.LookupGroup(name)
	if err != nil {
		return "", err
	}
	return found.Gid, nil
}

func parseOwner(into *uint32, lookup func(string) (string, error)) func(string) error {
	return func(text string) error {
		if id, err := lookup(text); err == nil {
			text = id
		}
		id, err := strconv.ParseUint(text, 10, 32)
		if *into = uint32(id); err != nil {
			return errors.New("give a number, or a name that this host knows")
		}
		return nil
	}
}

func parseUmask(into *uint32) func(string) error {
	return func(text string) error {
		const permissionBits = 9
		umask, err := strconv.ParseUint(text, 8, permissionBits)
		if *into = uint32(umask); err != nil {
			return errors.New("write it in octal, like 027")
		}
		return nil
	}
}
