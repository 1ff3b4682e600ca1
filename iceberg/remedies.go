package iceberg

import "bergfs/internal/fault"

// These remedies are for files that decode, and say something that cannot be used. A
// backup of such a file would say the same.
const (
	manifestRemedy  = "its writer made it so; rewrite the table's manifests with an engine that reads them, or read another snapshot"
	otherFileRemedy = "unless another file has taken its place, " + manifestRemedy
	metadataRemedy  = "the file is whole, and its writer made it so; mount an earlier metadata file from the directory that it is in"
)

// withRemedy gives a remedy to an error that has none.
func withRemedy(err error, remedy string) error {
	if err == nil || fault.Advice(err) != "" {
		return err
	}
	return fault.KindOf(err).Errorf("%w", err).WithRemedy("%s", remedy)
}
