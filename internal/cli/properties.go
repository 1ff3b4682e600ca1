package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
	"bergfs/internal/storage/router"
	"bergfs/internal/typo"
)

func propertyNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(connect.Properties(), router.Properties()))))
}

func isProperty(name string) bool { return connect.Known(name) || router.Known(name) }

func warnOfTypos(log *monitor.Monitor, properties storage.Properties) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if isProperty(name) {
			continue
		}
		attrs := []any{"property", name}
		if nearest := typo.Nearest(name, propertyNames()); nearest != "" {
			attrs = append(attrs, "did-you-mean", nearest)
		}
		log.Warn("ignoring an unknown property", attrs...)
	}
}

func completeProperty(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return propertyNames(), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
