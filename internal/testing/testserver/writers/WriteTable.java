import java.util.*;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.parquet.*;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.JsonUtil;

/** Writes the same table as write_table.py. Arguments: namespace, name, and the catalog's properties as KEY=VALUE. */
public class WriteTable {
  static final Schema SCHEMA = new Schema(
      Types.NestedField.optional(1, "id", Types.LongType.get()),
      Types.NestedField.optional(2, "city", Types.StringType.get()));

  public static void main(String[] args) throws Exception {
    var conf = new Configuration();
    conf.set("dfs.replication", "1");
    var spec = PartitionSpec.builderFor(SCHEMA).identity("city").build();
    var properties = new HashMap<String, String>();
    Arrays.stream(args).skip(2).map(pair -> pair.split("=", 2)).forEach(pair -> properties.put(pair[0], pair[1]));
    var catalog = CatalogUtil.buildIcebergCatalog("test", properties, conf);
    var table = catalog.createTable(TableIdentifier.of(args[0], args[1]), SCHEMA, spec);
    table.newAppend().appendFile(write(table, "Oslo", 1, 3)).appendFile(write(table, "S\u00e3o Paulo", 2)).commit();
    table.newAppend().appendFile(write(table, "a/b+c 100%", 4)).commit();
    System.out.println(JsonUtil.mapper().writeValueAsString(describe(table)));
  }

  static DataFile write(Table table, String city, long... ids) throws Exception {
    var partition = GenericRecord.create(table.spec().partitionType()).copy("city", city);
    var location = table.locationProvider().newDataLocation(table.spec(), partition, UUID.randomUUID() + ".parquet");
    var writer = Parquet.writeData(table.io().newOutputFile(location)).forTable(table).withPartition(partition)
        .createWriterFunc(ParquetAvroWriter::buildWriter).<GenericData.Record>build();
    try (writer) {
      for (long id : ids) {
        writer.write(new GenericRecordBuilder(AvroSchemaUtil.convert(SCHEMA, "row")).set("id", id).set("city", city).build());
      }
    }
    return writer.toDataFile();
  }

  static Map<String, Object> describe(Table table) throws Exception {
    var snapshots = new ArrayList<Long>();
    table.snapshots().forEach(snapshot -> snapshots.add(snapshot.snapshotId()));
    var files = new ArrayList<String>();
    table.newScan().planFiles().forEach(task -> files.add(task.file().path().toString()));
    var rows = new TreeMap<Object, Object>();
    for (var file : files) {
      try (var reader = Parquet.read(table.io().newInputFile(file)).project(SCHEMA)
          .createReaderFunc(type -> ParquetAvroValueReaders.buildReader(SCHEMA, type)).<GenericData.Record>build()) {
        reader.forEach(row -> rows.put(row.get("id"), Map.of("id", row.get("id"), "city", row.get("city").toString())));
      }
    }
    return Map.of(
        "location", table.location(),
        "metadata-location", ((HasTableOperations) table).operations().current().metadataFileLocation(),
        "manifest-list", table.currentSnapshot().manifestListLocation(),
        "snapshots", snapshots,
        "data-files", files,
        "rows", rows.values());
  }
}
