package cli

import (
	"os"
	"regexp"
	"strings"
)

// clientVariable matches the variables that configure a catalog's or a store's client.
var clientVariable = regexp.MustCompile(`^(?:AWS_|AZURE_|GOOGLE_|HADOOP_|KRB5|PG|PYICEBERG_|SSL_CERT_)|(?i:_proxy)$`)

// trimClientVariables drops the CR that sourcing a file with CRLF line ends leaves on a
// value. The vendors' libraries read these variables by themselves, so it has to be
// done in the environment. All others are left alone.
func trimClientVariables() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		trimmed, hasCR := strings.CutSuffix(value, "\r")
		if hasCR && clientVariable.MatchString(name) {
			// Setenv fails only for a name that no environment could have had.
			_ = os.Setenv(name, trimmed)
		}
	}
}
