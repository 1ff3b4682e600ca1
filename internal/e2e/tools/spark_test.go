//go:build servers

package tools

import (
	"testing"

	"bergfs/internal/testing/testserver"
)

// startSpark starts two executors, each a process of its own, on loopback alone.
// They write below SPARK_HOME, so that is a directory of links.
const startSpark = `
import os, sys, time
import pyspark
from pyspark.sql import SparkSession

os.mkdir("home")
for name in ["bin", "jars", "python"]:
    os.symlink(os.path.join(pyspark.__path__[0], name), os.path.join("home", name))
os.environ.update(
    SPARK_HOME=os.path.abspath("home"), SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_DIRS=os.getcwd(), PYSPARK_PYTHON=sys.executable,
    SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
)
spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map={
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.master.rest.enabled": "false",
}).getOrCreate()
context = spark.sparkContext._jsc.sc()
deadline = time.monotonic() + 240
while context.getExecutorIds().size() < 2 and time.monotonic() < deadline:
    time.sleep(0.1)
assert not context.isLocal() and context.getExecutorIds().size() == 2
assert not [jar for jar in os.listdir("home/jars") if "iceberg" in jar]
`

func TestSparkReadsPartsWithoutIceberg(t *testing.T) {
	t.Parallel()
	v := ordersView(t)
	pairs := printPairs(`orders.select("order_id", "coupon").collect()`)
	v.check(t, testserver.Python(t, startSpark+v.example(t, "spark.read")+pairs+"\nspark.stop()"))
}
