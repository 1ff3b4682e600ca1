package org.apache.hadoop.hdfs.server.namenode;

import java.net.InetSocketAddress;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.server.namenode.startupprogress.StartupProgress;

/** Replaces the NameNode's web front end, whose web server Trino's jar leaves out. */
public class NameNodeHttpServer {
  NameNodeHttpServer(Configuration conf, NameNode node, InetSocketAddress address) {}
  void start() {}
  void stop() {}
  public void join() {}
  void setFSImage(FSImage image) {}
  void setNameNodeAddress(InetSocketAddress address) {}
  void setStartupProgress(StartupProgress progress) {}
  InetSocketAddress getHttpAddress() { return null; }
  InetSocketAddress getHttpsAddress() { return null; }
}
