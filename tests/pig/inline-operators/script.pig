pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
g = GROUP (FILTER pets BY age > 1) BY kind;
o = FOREACH g GENERATE group, COUNT($1), SUM($1.age);
DUMP o;
x = pets;
DESCRIBE x;
DUMP x;
=> LIMIT (ORDER pets BY id) 2;
DUMP @;
