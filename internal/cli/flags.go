package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bergfs/internal/fault"
	"bergfs/internal/typo"
)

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
	nearest := typo.Nearest(name, flags)
	if nearest == "" {
		return err
	}
	return fault.Invalid.Errorf("%w", err).WithRemedy("did you mean --%s?", nearest)
}
