pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
STORE pets INTO 'out4' USING org.apache.pig.piggybank.storage.MultiStorage('out4', '2,3', 'gz', ',', 'true');
exec;
b = LOAD 'out4/*/*' USING PigStorage(';', '-tagFile');
DUMP b;
