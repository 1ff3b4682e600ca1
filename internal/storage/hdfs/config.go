package hdfs

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
	"bergfs/internal/kerberos"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

const (
	defaultPort = "8020"
	// maxClusters is more file systems than one mount is likely to span.
	maxClusters = 64
)

// Settings are the properties that New reads. A catalog may set none, since a
// host that is named here is trusted with the user's ticket.
var Settings = wire.Settings{Identity: slices.Concat(wire.Names{"hdfs.host", "hdfs.port", "hdfs.user"}, kerberos.Properties)}

type backend struct {
	properties storage.Properties
	conf       hadoopconf.HadoopConf
	// trusted holds the NameNodes that the user or Hadoop's files named.
	trusted  []string
	clusters *lru.Cache[string, *cluster]
}

// New returns a backend for hdfs locations, set up by the files in
// HADOOP_CONF_DIR or HADOOP_HOME. With Kerberos it contacts only the NameNodes
// that those files, the properties or the named locations give.
func New(properties storage.Properties, named []storage.Location) (storage.Backend, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot read Hadoop's configuration: %w", err)
	}
	b := &backend{properties: properties, conf: conf}
	b.trusted = b.namenodes("")
	for _, location := range named {
		b.trusted = append(b.trusted, b.namenodes(location.Authority)...)
	}
	for key, address := range conf {
		if strings.HasPrefix(key, "dfs.namenode.rpc-address") {
			b.trusted = append(b.trusted, withPort(address, defaultPort))
		}
	}
	b.clusters, err = lru.New[string, *cluster](maxClusters)
	return b, err
}

// namenodes resolves a name service, a host, or "" for the default file system.
func (b *backend) namenodes(authority string) []string {
	port := cmp.Or(b.properties["hdfs.port"], defaultPort)
	if authority == "" {
		authority = strings.TrimPrefix(b.properties["hdfs.host"], "hdfs://")
	}
	if authority == "" || authority == "default" {
		l := storage.Parse(strings.TrimSpace(cmp.Or(b.conf["fs.defaultFS"], b.conf["fs.default.name"])))
		if l.Scheme != "hdfs" || l.Authority == "" {
			return nil
		}
		authority = l.Authority
	}
	addresses := b.conf.NamenodesForNameservice(authority)
	if len(addresses) == 0 {
		addresses = []string{authority}
	}
	for i, address := range addresses {
		addresses[i] = withPort(address, port)
	}
	return addresses
}

func withPort(address, port string) string {
	address = strings.ToLower(strings.TrimSpace(address))
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}

func (b *backend) cluster(authority string) (*cluster, error) {
	if c, ok := b.clusters.Get(authority); ok {
		return c, nil
	}
	c := &cluster{namenodes: b.namenodes(authority), options: b.options}
	if len(c.namenodes) == 0 {
		return nil, fault.Damaged.Errorf("the location names no NameNode, and there is no default file system").
			WithRemedy("set HADOOP_CONF_DIR, or -p hdfs.host")
	}
	// Without Kerberos a NameNode learns only a user name, which is no secret.
	for _, address := range c.namenodes {
		if b.usesKerberos() && !slices.Contains(b.trusted, address) {
			return nil, fault.Denied.Errorf("no setting names the NameNode %q, so it gets no Kerberos ticket", address).
				WithRemedy("if you trust it, add it to hdfs-site.xml or set -p hdfs.host")
		}
	}
	b.clusters.Add(authority, c)
	return c, nil
}

func (b *backend) options() (options hdfs.ClientOptions, err error) {
	options = hdfs.ClientOptionsFromConf(b.conf)
	options.User = cmp.Or(b.properties["hdfs.user"], os.Getenv("HADOOP_USER_NAME"), loginName())
	if b.usesKerberos() {
		options.KerberosServicePrincipleName = cmp.Or(options.KerberosServicePrincipleName, "hdfs/_HOST")
		options.KerberosClient, err = kerberos.LoginFrom(b.properties).Client()
	}
	return options, err
}

func loginName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}
