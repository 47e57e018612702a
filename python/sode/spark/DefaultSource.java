/* SPDX-License-Identifier: BSD-3-Clause */

package sode;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.execution.datasources.v2.python.PythonDataSourceCreationResult;
import org.apache.spark.sql.execution.datasources.v2.python.PythonDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.python.PythonScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/**
 * The format "sode": the Python source, with a reader for each scan.
 *
 * Spark keeps one reader for each load() of a Python source, and pushing filters replaces it. So a
 * self-join's sides would both get the last side's filters, and a query with no filter would get
 * those of the query before it. Python is told of neither, so it cannot be mended there.
 */
public class DefaultSource implements TableProvider {
	private static final String NAME = "sode_python";

	private final PythonDataSourceV2 loaded = new PythonDataSourceV2();

	public DefaultSource() {
		loaded.setShortName(NAME);
	}

	/**
	 * Python finds a column's place by counting commas, and gives Spark only the chosen columns.
	 * So Spark must first check the whole schema, and write it again without SQL's comments.
	 */
	private static CaseInsensitiveStringMap withPlainSchema(Map options) {
		Map plain = new HashMap(new CaseInsensitiveStringMap(options));
		String ddl = (String)plain.get("schema");

		if (ddl != null && !ddl.isEmpty()) {
			plain.put("schema", StructType.fromDDL(ddl).toDDL());
		}
		return new CaseInsensitiveStringMap(plain);
	}

	public boolean supportsExternalMetadata() {
		return true;
	}

	public StructType inferSchema(CaseInsensitiveStringMap options) {
		return loaded.inferSchema(withPlainSchema(options));
	}

	public Table getTable(StructType schema, Transform[] partitioning, Map properties) {
		CaseInsensitiveStringMap options = withPlainSchema(properties);

		return new SodeTable(schema,
			loaded.getOrCreateDataSourceInPython(NAME, options, Option.apply(schema)));
	}

	private static class SodeTable implements SupportsRead {
		private final StructType schema;
		private final PythonDataSourceCreationResult source;

		SodeTable(StructType schema, PythonDataSourceCreationResult source) {
			this.schema = schema;
			this.source = source;
		}

		public String name() {
			return "sode";
		}

		public StructType schema() {
			return schema;
		}

		public Set capabilities() {
			return Collections.singleton(TableCapability.BATCH_READ);
		}

		public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
			return new PythonScanBuilder(new OneScan(source), NAME, schema, options);
		}
	}

	/** It holds one scan's reader, and shares the source, which saves a call of Python. */
	private static class OneScan extends PythonDataSourceV2 {
		private final PythonDataSourceCreationResult shared;

		OneScan(PythonDataSourceCreationResult shared) {
			this.shared = shared;
			setShortName(NAME);
		}

		public PythonDataSourceCreationResult getOrCreateDataSourceInPython(String name,
			CaseInsensitiveStringMap options, Option schema) {
			return shared;
		}
	}
}
