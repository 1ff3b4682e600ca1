package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bergfs/internal/fault"
)

// maxFlagTypos is how far a flag may be from the one that is suggested for it.
const maxFlagTypos = 2

// suggestFlag adds a remedy to an unknown flag that is a property, or a slip of the hand.
func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	name := unknown.GetSpecifiedName()
	if isProperty(name) && command.Flags().Lookup("property") != nil {
		return fault.Invalid.Errorf("%w", err).WithRemedy("it is a property: write -p %s=VALUE", name)
	}
	var flags []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
	nearest := nearestName(name, flags, maxFlagTypos)
	if nearest == "" {
		return err
	}
	return fault.Invalid.Errorf("%w", err).WithRemedy("did you mean --%s?", nearest)
}
