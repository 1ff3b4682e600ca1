package access

import (
	"regexp"

	"golang.org/x/crypto/bcrypt"

	"bergfs/internal/fault"
)

const (
	// hashCost takes about a tenth of a second, and maxHashCost a few seconds.
	hashCost    = 11
	maxHashCost = 15
	// maxPasswordBytes is all that bcrypt looks at.
	maxPasswordBytes = 72
)

var bcryptHash = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)

// HashPassword returns what goes into the users file.
func HashPassword(password string) (string, error) {
	if password == "" || len(password) > maxPasswordBytes {
		return "", fault.Invalid.Errorf("the password has %d bytes", len(password)).WithRemedy("give one of 1 to %d bytes", maxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), hashCost)
	return string(hash), err
}

func checkHash(hash string) error {
	const remedy = "make one with: bergfs password"
	cost, err := bcrypt.Cost([]byte(hash))
	if err != nil || !bcryptHash.MatchString(hash) {
		return fault.Invalid.Errorf("it is not a bcrypt hash").WithRemedy(remedy)
	}
	if cost > maxHashCost {
		return fault.Invalid.Errorf("its cost is %d, and the most is %d", cost, maxHashCost).WithRemedy(remedy)
	}
	return nil
}
