visits = LOAD 'visits.tsv' AS (pet:int, vet:chararray, fee:int);
STORE visits INTO 'out3' USING org.apache.pig.piggybank.storage.MultiStorage('out3', '1', 'none', ',');
exec;
b = LOAD 'out3/*' USING PigStorage(';', '-tagFile');
DUMP b;
