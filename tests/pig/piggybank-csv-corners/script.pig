b = LOAD 'h.csv' USING org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER');
DUMP b;
b = LOAD 'h.csv' USING org.apache.pig.piggybank.storage.CSVLoader();
DUMP b;
b = LOAD 'h.csv' USING PigStorage(',');
DUMP b;
b = LOAD 'h.csv' USING TextLoader AS (l:chararray);
c = FOREACH b GENERATE SIZE(l);
DUMP c;
