package testserver

import (
	"os"
	"path/filepath"
	"strings"
)

// hiddenPrefixes begin the variables that lead to credentials, or to a service that
// hands them out.
var hiddenPrefixes = []string{
	"AWS_", "AZURE_", "IDENTITY_", "IMDS_", "MSI_", "GOOGLE_", "GCE_", "CLOUDSDK_", "HADOOP_", "KRB5", "PYICEBERG_",
}

// Isolate hides the developer's cloud and Hadoop settings from this process, and
// keeps the SDKs from their metadata services. Call it from TestMain. It needs no server.
func Isolate() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range hiddenPrefixes {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		// These end Google's and Azure's default chains before they probe for one.
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
		"AZURE_TOKEN_CREDENTIALS":        "EnvironmentCredential",
		"HADOOP_CONF_DIR":                filepath.Join(RepositoryDir(), "scripts", "servers", "hdfs"),
	} {
		_ = os.Setenv(name, value)
	}
}
