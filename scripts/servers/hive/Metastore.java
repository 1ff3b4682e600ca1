import java.io.File;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore.HMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's own handler on a loopback port. The stock main class listens on every interface. */
public class Metastore {
  public static void main(String[] args) throws Exception {
    boolean isNew = !new File("metastore").exists();
    var conf = new HiveConf(HMSHandler.class);
    var handler = RetryingHMSHandler.getProxy(conf, new HMSHandler("test", conf, false), false);
    if (isNew) {
      TxnDbUtil.prepDb(conf); // Commits need the lock tables.
    }
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    System.out.println("ready: thrift://127.0.0.1:" + args[0]);
    var processor = new TSetIpAddressProcessor<>(handler);
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor)).serve();
  }
}
