package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/serve/access"
)

// maxPasswordInput is far more than any password, in any encoding.
const maxPasswordInput = 4096

func passwordCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "password",
		Aliases: []string{"hash-password"},
		Short:   "Hash a password for the users file of bergfs serve",
		Long: `Print the bcrypt hash of a password, for password-hash in the users file of
bergfs serve. At a terminal it asks twice. Otherwise it reads one line from
standard input. Space around the password is not part of it.`,
		Args: takes("no arguments, as others could see a password there", 0, 0),
	}
	command.RunE = new(settings).work(func(command *cobra.Command, _ []string) error {
		password, err := readPassword()
		if err != nil {
			return err
		}
		hash, err := access.HashPassword(password)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), hash)
		return err
	})
	return command
}

func readPassword() (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return readPipedPassword()
	}
	password, err := askPassword("Password: ")
	if err != nil {
		return "", err
	}
	again, err := askPassword("Again: ")
	if err == nil && again != password {
		return "", fault.Invalid.Errorf("the two passwords differ").WithRemedy("run it again")
	}
	return password, err
}

func readPipedPassword() (string, error) {
	stored, err := io.ReadAll(io.LimitReader(os.Stdin, maxPasswordInput))
	password := string(plaintext.Decode(stored))
	if strings.ContainsAny(password, "\r\n\x00") {
		return "", fault.Invalid.Errorf("the input is not one line of text").WithRemedy("give only the password")
	}
	return password, err
}

func askPassword(prompt string) (string, error) {
	fmt.Fprint(os.Stderr, prompt)
	typed, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(os.Stderr)
	return strings.TrimSpace(string(typed)), err
}
