package connect

import (
	"context"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/glue"
	"bergfs/internal/catalog/hive"
	"bergfs/internal/catalog/rest"
	"bergfs/internal/catalog/sql"
	"bergfs/internal/fault"
)

// Open opens any source but a Directory, and proves its URL and credentials with
// a cheap call. An account that may load tables but not list them passes. The
// catalog outlives ctx.
func Open(ctx context.Context, source Source) (opened catalog.Catalog, err error) {
	switch source.Kind {
	case REST:
		opened, err = rest.Open(ctx, source.URI, source.Properties)
	case SQL:
		opened, err = sql.Open(ctx, source.URI, source.Properties)
	case Hive:
		opened, err = hive.Open(ctx, source.URI, source.Properties)
	case Glue:
		opened, err = glue.Open(ctx, source.URI, source.Properties)
	default:
		err = fault.Invalid.Errorf("%s is not a catalog", source.Display)
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}
