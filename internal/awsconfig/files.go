package awsconfig

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"

	"bergfs/internal/plaintext"
)

// sharedFiles stands in for files that start with a byte order mark, behind which
// the SDK would overlook the first profile. Done ends the stand-ins.
func sharedFiles() (option func(*config.LoadOptions) error, done func()) {
	settings, closeSettings := withoutMark(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()))
	keys, closeKeys := withoutMark(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()))
	return func(o *config.LoadOptions) error {
		o.SharedConfigFiles, o.SharedCredentialsFiles = settings, keys
		return nil
	}, func() { closeSettings(); closeKeys() }
}

// withoutMark returns nil for a file that the SDK can have as it is. The SDK reads only
// paths, and a pipe is a path that leaves no secret on disk.
func withoutMark(path string) (paths []string, done func()) {
	text := decodedText(path)
	if text == nil {
		return nil, func() {}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, func() {}
	}
	go func() {
		defer writer.Close()
		_, _ = writer.Write(text) // fails only once the reader is done
	}()
	return []string{fmt.Sprint("/dev/fd/", reader.Fd())}, func() { _ = reader.Close() }
}

// decodedText returns a file's text if that differs from its bytes, or else nil.
func decodedText(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	stored, _ := os.ReadFile(path) // the SDK reports what cannot be read
	text := plaintext.Decode(stored)
	if bytes.Equal(text, bytes.TrimSpace(stored)) {
		return nil
	}
	return text
}
