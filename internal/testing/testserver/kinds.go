package testserver

import (
	"encoding/base64"
	"maps"
	"strconv"
	"strings"
	"syscall"

	"bergfs/internal/storage"
)

// Kind is a name that scripts/servers/start knows.
type Kind string

// The stores.
const (
	MinIO Kind = "minio"
	// MinIOTLS has its certificate in server.pem. Our writers do not trust it.
	MinIOTLS Kind = "minio-tls"
	GCS      Kind = "gcs"
	Azurite  Kind = "azurite"
	HDFS     Kind = "hdfs"
	// HDFSKerberos admits no writer of ours: start HDFS, write, then RestartAs this.
	HDFSKerberos Kind = "hdfs-kerberos"
)

// The catalogs. REST and Moto bring an S3 store; the others keep tables on disk.
const (
	REST Kind = "rest"
	// RESTSigV4 refuses unsigned requests, and PyIceberg's signed writes too:
	// start REST, write, then RestartAs this.
	RESTSigV4 Kind = "rest-sigv4"
	Hive      Kind = "hive"
	// HiveSecure is Hive with more ports, for Kerberos and TLS. HiveURL names them.
	HiveSecure Kind = "hive-secure"
	Postgres   Kind = "postgres"
	// PostgresTLS wants a client certificate: start Postgres, write, then RestartAs this.
	PostgresTLS Kind = "postgres-tls"
	MariaDB     Kind = "mariadb"
	MySQL       Kind = "mysql"
	// Moto emulates Glue.
	Moto Kind = "moto"
)

// HivePort is one of the ports of HiveSecure, by its distance from the first.
type HivePort int

// The ports of HiveSecure.
const (
	HivePlain          HivePort = 0
	HiveAuthentication HivePort = 1
	HiveIntegrity      HivePort = 2
	HivePrivacy        HivePort = 4
	HiveTLS            HivePort = 5
	HiveMutualTLS      HivePort = 6
	HiveTLSAndKerberos HivePort = 7
)

// HiveURL names a port by the host in the metastore's principal and certificate.
func (s *Server) HiveURL(port HivePort) string {
	return "thrift://localhost:" + strconv.Itoa(s.port+int(port))
}

// What every server is set up with.
const (
	User   = "bergfs"
	Secret = "bergfs-secret"
	Region = "us-east-1"
	// CatalogName is what writers call their catalog, as SQL catalogs record it.
	CatalogName = "test"
)

// stopSignal is the quickest end that loses no data.
func (k Kind) stopSignal() syscall.Signal {
	switch k {
	case Azurite:
		return syscall.SIGINT
	case Postgres, PostgresTLS:
		return syscall.SIGQUIT
	}
	return syscall.SIGKILL
}

func (s *Server) describe() {
	s.Address = loopback(s.port)
	s.URL = "http://" + s.Address
	s.Warehouse = "file://" + s.Dir + "/warehouse"
	s.Properties = storage.Properties{}
	switch s.kind {
	case MinIO:
		s.Warehouse, s.Properties = "s3://warehouse", awsProperties("s3", s.URL)
	case MinIOTLS:
		s.URL = "https://" + s.Address
		s.Warehouse = "s3://warehouse"
		s.Properties = awsProperties("s3", s.URL)
	case GCS:
		s.Warehouse = "gs://warehouse"
		s.Properties = storage.Properties{
			"gcs.service.host":            s.URL,
			"gcs.oauth2.token":            Secret,
			"gcs.oauth2.token-expires-at": "4102444800000",
		}
	case Azurite:
		s.URL += "/" + User
		s.Warehouse = "abfs://warehouse"
		s.Properties = storage.Properties{
			"adls.account-name":           User,
			"adls.account-key":            base64.StdEncoding.EncodeToString([]byte(Secret)),
			"adls.blob-storage-authority": s.Address,
			"adls.dfs-storage-authority":  s.Address,
			"adls.blob-storage-scheme":    "http",
			"adls.dfs-storage-scheme":     "http",
		}
	case HDFS:
		s.URL = "hdfs://" + s.Address
		s.Warehouse, s.Properties = s.URL+"/warehouse", storage.Properties{"hdfs.user": User}
	case REST, RESTSigV4:
		s.Warehouse, s.Properties = "s3://warehouse", awsProperties("s3", "http://"+loopback(s.port+1))
	case Hive, HiveSecure:
		s.URL = "thrift://" + s.Address
	case Postgres:
		s.URL = "postgresql://" + User + ":" + Secret + "@" + s.Address + "/postgres?sslmode=disable"
	case MariaDB, MySQL:
		s.URL = "mysql://" + User + ":" + Secret + "@" + s.Address + "/iceberg"
	case Moto:
		s.Warehouse, s.Properties = "s3://warehouse", awsProperties("s3", s.URL)
		maps.Copy(s.Properties, awsProperties("glue", s.URL))
	}
}

func awsProperties(service, endpoint string) storage.Properties {
	return storage.Properties{
		service + ".endpoint":          endpoint,
		service + ".region":            Region,
		service + ".access-key-id":     User,
		service + ".secret-access-key": Secret,
	}
}

// Replace returns properties with a text changed in all of the values.
func Replace(properties storage.Properties, from, to string) storage.Properties {
	replaced := storage.Properties{}
	for key, value := range properties {
		replaced[key] = strings.ReplaceAll(value, from, to)
	}
	return replaced
}

// CatalogFile is the SQLite catalog through which PyIceberg writes to a store.
func (s *Server) CatalogFile() string { return s.Dir + "/catalog.db" }

// PyIcebergProperties are the settings of a PyIceberg catalog on the server.
func (s *Server) PyIcebergProperties() storage.Properties {
	p := maps.Clone(s.Properties)
	p["py-io-impl"], p["warehouse"] = "pyiceberg.io.pyarrow.PyArrowFileIO", s.Warehouse
	switch s.kind {
	case REST, RESTSigV4:
		p["type"], p["uri"] = "rest", s.URL
		delete(p, "warehouse")
	case Hive, HiveSecure:
		p["type"], p["uri"] = "hive", s.URL
	case Postgres:
		p["type"], p["uri"] = "sql", strings.Replace(s.URL, ":", "+psycopg2:", 1)
	case MariaDB, MySQL:
		p["type"], p["uri"] = "sql", strings.Replace(s.URL, ":", "+pymysql:", 1)
	case Moto:
		p["type"] = "glue"
	default:
		p["type"], p["uri"] = "sql", "sqlite:///"+s.CatalogFile()
	}
	return p
}
