pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
g = GROUP pets BY kind;
o = FOREACH g { f = FILTER pets BY $0 > 1; x = FOREACH f GENERATE UPPER(name), FLATTEN(TOBAG(id, age)); GENERATE group, x, COUNT(x), IsEmpty(f); };
DUMP o;
o = FOREACH g { f = FILTER pets BY age > 100; x = FOREACH pets GENERATE kg * 2 AS d; GENERATE group, SUM(f.age), COUNT(f), AVG(f.kg), MIN(f.name), SUM(x), SIZE(f); };
DUMP o;
h = FILTER g BY COUNT(pets) > 1;
o = FOREACH h GENERATE group;
DUMP o;
