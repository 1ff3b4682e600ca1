package sftp

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
)

// maxKeyBytes is several times the largest RSA key.
const maxKeyBytes = 64 << 10

// LoadHostKey reads a private key in any format that ssh-keygen writes. If the file is
// missing, it makes an Ed25519 key there. It never replaces one.
func LoadHostKey(path string) (ssh.Signer, error) {
	text, err := readKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeKey(path); err != nil {
			return nil, fault.Invalid.Errorf("the host key %s cannot be made: %w", path, err).
				WithRemedy("give --sftp-host-key a file in a directory that lasts and that you may write")
		}
		text, err = readKey(path)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the host key cannot be read: %w", err).WithRemedy("check --sftp-host-key, and who may read the file")
	}
	signer, err := ssh.ParsePrivateKey(plaintext.Decode(text))
	if err != nil {
		return nil, fault.Invalid.Errorf("%s cannot be used as a host key: %w", path, err).
			WithRemedy("give --sftp-host-key a private key with no passphrase, or a file that does not exist yet")
	}
	return signer, nil
}

func readKey(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxKeyBytes))
}

// makeKey lets the file appear whole. Of two servers that start at once, both get the first's.
func makeKey(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(key, "bergfs")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".host-key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is temporary.
	if err := errors.Join(pem.Encode(file, block), file.Sync(), file.Close()); err != nil {
		return err
	}
	err = os.Link(file.Name(), path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	// Some file systems have no hard links.
	return os.Rename(file.Name(), path)
}
