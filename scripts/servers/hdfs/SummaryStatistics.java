package io.trino.hadoop.$internal.org.apache.commons.math3.stat.descriptive;

/** Another class that Trino's jar leaves out. A NameNode logs with it as it restarts. */
public class SummaryStatistics {
  public void addValue(double value) {}
  public double getSum() { return 0; }
}
