// The peer: DuckDB on one thread, reading only the columns that it counts by. Prints events and keys.
import { DuckDBInstance } from '@duckdb/node-api';

const paths = process.argv.slice(2);
const files = paths.map((path) => `'${path.replaceAll("'", "''")}'`).join(', ');
const database = await DuckDBInstance.create(':memory:', { threads: '1' });
const connection = await database.connect();
const result = await connection.runAndReadAll(`
  SELECT sum(events), count(*) FROM (
    SELECT count(*) AS events
    FROM read_json([${files}], format = 'newline_delimited', columns = {
      verb: 'VARCHAR',
      "user": 'STRUCT(username VARCHAR)',
      objectRef: 'STRUCT(resource VARCHAR, namespace VARCHAR, name VARCHAR)'
    })
    GROUP BY ${paths.length > 1 ? 'filename, ' : ''}"user".username, verb,
      objectRef.resource, objectRef.namespace, objectRef.name
  )`);
console.log(result.getRows()[0].join(' '));
