package testserver

import (
	"os"
	"path/filepath"
	"strings"
)

// Isolate hides the developer's cloud and Hadoop settings from this process, and
// keeps the AWS SDK from its metadata service. Call it from TestMain. It needs no server.
func Isolate() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "HADOOP_", "KRB5"} {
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
