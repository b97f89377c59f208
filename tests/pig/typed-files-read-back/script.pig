-- ordered
a = LOAD 'in.tsv' AS (id:int, more:map[chararray], parts:{(name:chararray, n:long)});
STORE a INTO 'avro' USING AvroStorage();
avro = LOAD 'avro' USING AvroStorage();
DESCRIBE avro;
STORE avro INTO 'parquet' USING ParquetStorer();
parquet = LOAD 'parquet' USING ParquetLoader();
STORE parquet INTO 'bson' USING com.mongodb.hadoop.pig.BSONStorage('id');
bson = LOAD 'bson' USING BSONLoader('key', 'key:int, more:map[], parts:{(n:int)}');
DUMP bson;
totals = FOREACH bson GENERATE key, SUM(parts.n) AS total;
STORE totals INTO 'all.db' USING HilStorage('table: "totals"');
stored = LOAD 'all.db' USING HilStorage();
DUMP stored;
