package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"bergfs/internal/serve/access"
)

// serveFlags are the flags of a command that serves.
type serveFlags struct {
	*settings
	// addresses has one for each of the protocols, or "".
	addresses         []string
	usersFile         string
	isPublic          bool
	certFile, keyFile string
	hostKeyFile       string
	isBehindProxy     bool
	hosts             []string
	renders           int
	metrics           string
}

const serveHelp = `Serve the tree of SOURCE, read-only, to clients that have no FUSE. Over HTTP it is
under /files/. Without an address, it is served at http://` + defaultHTTPAddress + `.

A login is needed unless --public is given. Without --users, bergfs makes secrets
for this run, and prints them. A users file looks like this:

  users:
    alice:
      password-hash: $2a$11$…     # from bergfs password
      ssh-keys: [ssh-ed25519 AAAA…]
      s3-secret: …
      paths: [shop/orders]        # or / for everything

Ctrl-C stops the server. SIGHUP refreshes the tree, and reads the users, the feeds
and the certificate again.

`

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve SOURCE",
		Short: "Serve the tree over the network, without FUSE",
		Long:  serveHelp + sourcesHelp,
		Example: `  bergfs serve /data/warehouse
  bergfs serve s3://lake/warehouse --http :8443 --users users.yaml --tls-cert cert.pem --tls-key key.pem`,
		Args: takes("a SOURCE", 1, 1),
	}
	f := &serveFlags{}
	command.Flags().SortFlags = false
	f.addAddresses(command)
	f.addAccess(command)
	f.settings = addSettings(command)
	f.addFeeds(command)
	command.Flags().StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics at http://`ADDR`/metrics")
	command.PreRunE = func(*cobra.Command, []string) error {
		if err := f.check(); err != nil {
			return err
		}
		return f.parseProperties()
	}
	command.RunE = f.work(func(command *cobra.Command, args []string) error {
		return f.serve(command.Context(), args[0], command.OutOrStdout(), topOfTree)
	})
	return command
}

func (f *serveFlags) addAddresses(command *cobra.Command) {
	f.addresses = make([]string, len(protocols))
	for i, p := range protocols {
		define(command, p.name, "ADDR", "", p.help, parseAddress(&f.addresses[i]))
	}
}

func (f *serveFlags) addAccess(command *cobra.Command) {
	flags := command.Flags()
	define(command, "users", "FILE", "", "let in the users in FILE, each to their own paths", parseFileName(&f.usersFile))
	flags.BoolVar(&f.isPublic, "public", false, "let everybody read everything, with no login")
	define(command, "tls-cert", "FILE", "", "the server's certificate chain, as PEM", parseFileName(&f.certFile))
	define(command, "tls-key", "FILE", "", "its private key, as PEM", parseFileName(&f.keyFile))
	define(command, "sftp-host-key", "FILE", "", "SFTP's private host key, made if it is missing (default ~/.local/state/bergfs/ssh_host_key)", parseFileName(&f.hostKeyFile))
	flags.BoolVar(&f.isBehindProxy, "behind-proxy", false, "a proxy ends TLS, and names each client in X-Forwarded-For")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "also answer to the host `NAME`")
	define(command, "user-renders", "N", strconv.Itoa(access.DefaultRenders), "the most files to render for one user at once", f.setRenders)
}

// parseFileName refuses the empty name that an unset variable gives.
func parseFileName(into *string) func(string) error {
	return func(name string) error {
		if name == "" {
			return errors.New("name a file")
		}
		*into = name
		return nil
	}
}

// maxUserRenders is far past what connections allow.
const maxUserRenders = 100_000

func (f *serveFlags) setRenders(text string) (err error) {
	f.renders, err = strconv.Atoi(text)
	if err != nil || f.renders < 1 || f.renders > maxUserRenders {
		return fmt.Errorf("give a number from 1 to %d", maxUserRenders)
	}
	return nil
}

func (f *serveFlags) check() error {
	if f.isPublic && f.usersFile != "" {
		return errors.New("--public lets everybody read everything, so it cannot go with --users")
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	return nil
}

// hasAddress reports whether any protocol was asked for.
func (f *serveFlags) hasAddress() bool {
	return slices.ContainsFunc(f.addresses, func(address string) bool { return address != "" })
}
