import java.io.File;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;

/** Runs a NameNode and a DataNode on loopback. Arguments: a directory and a port. */
public class Hdfs {
  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[1]);
    var conf = new HdfsConfiguration();
    conf.set("hadoop.tmp.dir", args[0]);
    conf.set("fs.defaultFS", "hdfs://127.0.0.1:" + port);
    conf.set("dfs.datanode.address", "127.0.0.1:" + (port + 1));
    conf.set("dfs.datanode.ipc.address", "127.0.0.1:" + (port + 2));
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    conf.set("dfs.replication", "1");
    conf.set("dfs.namenode.safemode.extension", "0");
    conf.set("dfs.namenode.metrics.logger.period.seconds", "0");
    conf.set("dfs.datanode.metrics.logger.period.seconds", "0");
    UserGroupInformation.setConfiguration(conf);
    DefaultMetricsSystem.setMiniClusterMode(true);

    if (!new File(args[0]).exists()) {
      NameNode.format(conf);
    }
    var nameNode = new NameNode(conf);
    var dataNode = DataNode.createDataNode(null, conf);
    while (!dataNode.isDatanodeFullyStarted() || nameNode.isInSafeMode()) {
      Thread.sleep(100);
    }
    System.out.println("ready: " + conf.get("fs.defaultFS"));
  }
}
