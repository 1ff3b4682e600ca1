package hdfs

import (
	"strings"

	"bergfs/internal/kerberos"
)

// usesKerberos is not decided by a keytab, which may be meant for a metastore alone.
func (b *backend) usesKerberos() bool {
	return b.properties["hdfs.kerberos_ticket"] != "" || strings.EqualFold(b.conf["hadoop.security.authentication"], "kerberos")
}

func explainLogin(err error, service string) error {
	return kerberos.Explain(err, service, "check dfs.namenode.kerberos.principal, and name the NameNode by the host in its principal")
}
