// SPDX-License-Identifier: BSD-3-Clause

import java.util.*;
import site.ycsb.*;
import site.ycsb.generator.ZipfianGenerator;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/**
 * YcsbTrace RECORDS COUNT CASE...: prints COUNT lines for each case, from YCSB's own classes.
 *
 * For a case such as A/zipfian, a line is an operation's calls, key and scan length. For one such as
 * 1000/0.8, it is a rank among so many items with that Zipfian constant.
 */
public class YcsbTrace extends DB {
  // The jar has no workload files, so these are the proportions that YCSB documents.
  static final Map<String, Map<String, String>> MIXES = Map.of(
      "A", Map.of("read", "0.5", "update", "0.5"),
      "B", Map.of("read", "0.95", "update", "0.05"),
      "C", Map.of("read", "1"),
      "D", Map.of("read", "0.95", "insert", "0.05"),
      "E", Map.of("scan", "0.95", "insert", "0.05"),
      "F", Map.of("read", "0.5", "readmodifywrite", "0.5"));

  final List<String> calls = new ArrayList<>();
  String operands;

  Status note(String call, String key, int length) {
    calls.add(call);
    operands = key + " " + length;
    return Status.OK;
  }

  public Status read(String table, String key, Set<String> fields, Map<String, ByteIterator> to) {
    return note("read", key, 0);
  }

  public Status scan(String table, String key, int length, Set<String> fields,
      Vector<HashMap<String, ByteIterator>> to) {
    return note("scan", key, length);
  }

  public Status update(String table, String key, Map<String, ByteIterator> values) {
    return note("update", key, 0);
  }

  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    return note("insert", key, 0);
  }

  public Status delete(String table, String key) {
    return note("delete", key, 0);
  }

  static void trace(String mix, String keys, String records, int count, StringBuilder out)
      throws WorkloadException {
    Properties properties = new Properties();
    properties.putAll(Map.of("recordcount", records, "operationcount", "0", "zeropadding", "19",
        "fieldcount", "1", "maxscanlength", "100", "requestdistribution", keys,
        "measurementtype", "histogram", "readproportion", "0", "updateproportion", "0"));
    MIXES.get(mix).forEach((call, share) -> properties.put(call + "proportion", share));
    Measurements.setProperties(properties);
    CoreWorkload workload = new CoreWorkload();
    workload.init(properties);
    for (int i = 0; i < count; i++) {
      YcsbTrace db = new YcsbTrace();
      workload.doTransaction(db, null);
      out.append(String.join("+", db.calls)).append(' ').append(db.operands).append('\n');
    }
  }

  public static void main(String[] args) throws WorkloadException {
    StringBuilder out = new StringBuilder();
    int count = Integer.parseInt(args[1]);
    for (String name : Arrays.copyOfRange(args, 2, args.length)) {
      String[] parts = name.split("/");
      if (MIXES.containsKey(parts[0])) {
        trace(parts[0], parts[1], args[0], count, out);
        continue;
      }
      var ranks = new ZipfianGenerator(Long.parseLong(parts[0]), Double.parseDouble(parts[1]));
      for (int i = 0; i < count; i++) {
        out.append(ranks.nextValue()).append('\n');
      }
    }
    System.out.print(out);
  }
}
