package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/serve/sftp"
)

// hostKeyName must stay as it is, or every client would warn of a changed key.
const hostKeyName = "ssh_host_key"

func openSFTP(s *service) (server protocolServer, err error) {
	if s.hostKeyFile == "" {
		dir, err := stateDir()
		if err != nil {
			return nil, err
		}
		s.hostKeyFile = filepath.Join(dir, hostKeyName)
	}
	s.hostKey, err = sftp.LoadHostKey(s.hostKeyFile)
	if err != nil {
		return nil, err
	}
	return sftp.New(sftp.Options{Gate: s.gate, Monitor: s.tree.Monitor, HostKey: s.hostKey}), nil
}

// stateDir is not the cache, which people delete.
func stateDir() (string, error) {
	// systemd gives a list, if a unit has several.
	if dir, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); dir != "" {
		return dir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "bergfs"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Invalid.Errorf("there is no place for SFTP's host key: %w", err).WithRemedy("give --sftp-host-key FILE")
	}
	return filepath.Join(home, ".local", "state", "bergfs"), nil
}

func greetSFTP(w io.Writer, s *service, at endpoint) {
	fmt.Fprintf(w, "SFTP: %s, host key %s from %s\n", at, ssh.FingerprintSHA256(s.hostKey.PublicKey()), plaintext.Escape(s.hostKeyFile))
	login := at.host
	if strings.Contains(login, ":") {
		login = "[" + login + "]"
	}
	note := ""
	secrets := s.gate.Secrets()
	switch {
	case secrets != nil:
		login = secrets.Name + "@" + login
		note = "    # password: " + secrets.Password
	case !s.isPublic:
		login = "NAME@" + login
	}
	fmt.Fprintf(w, "  sftp -P %s %s%s\n", at.port, plaintext.ShellWord(login), note)
}
