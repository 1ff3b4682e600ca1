import java.io.File;
import java.net.InetAddress;
import java.util.Map;
import javax.net.ServerSocketFactory;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.SSLServerSocketFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore.HMSHandler;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.hive.thrift.HadoopThriftAuthBridge;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Serves Hive's own handler on loopback ports. The stock main class listens on every interface.
 *
 * <p>Arguments: PORT [KEYTAB]. With a keytab, the ports after PORT serve the same metastore through
 * Hive's own SASL transport and Java's TLS, as scripts/servers/start describes.
 */
public class Metastore {
  private static IHMSHandler handler;

  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[0]);
    boolean isNew = !new File("metastore").exists();
    var conf = new HiveConf(HMSHandler.class);
    handler = RetryingHMSHandler.getProxy(conf, new HMSHandler("test", conf, false), false);
    if (isNew) {
      TxnDbUtil.prepDb(conf); // Commits need the lock tables.
    }
    serve(listen(ServerSocketFactory.getDefault(), port));
    if (args.length > 1) {
      serveSecured(port, args[1]);
    }
    System.out.println("ready: thrift://127.0.0.1:" + port);
  }

  private static void serveSecured(int port, String keytab) throws Exception {
    var security = new Configuration();
    security.set("hadoop.security.authentication", "kerberos");
    UserGroupInformation.setConfiguration(security);
    var kerberos = ShimLoader.getHadoopThriftAuthBridge().createServer(keytab, "hive/localhost@BERGFS.TEST");
    var plain = ServerSocketFactory.getDefault();
    var tls = SSLServerSocketFactory.getDefault();

    serve(listen(plain, port + 1), kerberos, "auth");
    serve(listen(plain, port + 2), kerberos, "auth-int");
    serve(listen(plain, port + 4), kerberos, "auth-conf");
    serve(listen(tls, port + 5));
    var mutual = listen(tls, port + 6);
    ((SSLServerSocket) mutual.getServerSocket()).setNeedClientAuth(true);
    serve(mutual);
    serve(listen(tls, port + 7), kerberos, "auth,auth-int,auth-conf");
  }

  private static TServerSocket listen(ServerSocketFactory sockets, int port) throws Exception {
    return new TServerSocket(sockets.createServerSocket(port, 50, InetAddress.getByName("127.0.0.1")));
  }

  private static void serve(TServerSocket socket) throws Exception {
    start(new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler)));
  }

  private static void serve(TServerSocket socket, HadoopThriftAuthBridge.Server kerberos, String protections)
      throws Exception {
    var sasl = Map.of("javax.security.sasl.qop", protections, "javax.security.sasl.server.authentication", "true");
    start(
        new TThreadPoolServer.Args(socket)
            .transportFactory(kerberos.createTransportFactory(sasl))
            .processor(kerberos.wrapProcessor(new ThriftHiveMetastore.Processor<>(handler))));
  }

  private static void start(TThreadPoolServer.Args args) {
    new Thread(new TThreadPoolServer(args)::serve).start();
  }
}
