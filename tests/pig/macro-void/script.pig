pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
DEFINE save(r, path) RETURNS void { STORE $r INTO '$path' USING PigStorage(';'); };
save(pets, 'outm2');
b = LOAD 'outm2' USING TextLoader;
DUMP b;
