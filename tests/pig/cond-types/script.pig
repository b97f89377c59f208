pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
o = FOREACH pets GENERATE (CASE age WHEN 3 THEN 1 WHEN 7 THEN 2.5 ELSE 0 END), (age IN (1, 3) ? 'y' : 'n'), (kind IS NULL ? null : kg), id % 4 * -2, (boolean)'TRUE';
DESCRIBE o;
DUMP o;
