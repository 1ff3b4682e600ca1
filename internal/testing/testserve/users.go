package testserve

import (
	"encoding/json"
	"fmt"
	"sync"

	"golang.org/x/crypto/bcrypt"
)

// Password and S3Secret are those of every user that User writes.
const (
	Password = "correct horse"
	S3Secret = "dummy-secret-for-tests"
)

// passwordHash has the lowest cost, which keeps tests quick.
var passwordHash = sync.OnceValue(func() []byte {
	hash, _ := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost) // It fails only for a long password.
	return hash
})

// User returns one user's lines of a users file, which follow the line "users:". More
// keys may come after them, indented by four spaces.
func User(name string, paths ...string) string {
	list, _ := json.Marshal(paths) // Strings always encode.
	return fmt.Sprintf("  %s:\n    password-hash: %s\n    s3-secret: %s\n    paths: %s\n", name, passwordHash(), S3Secret, list)
}
