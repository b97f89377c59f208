pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
a = FOREACH pets GENERATE TOMAP('n', age, 's', name) AS m;
o = FOREACH a GENERATE m#'n' + 1, (chararray)m#'s', m#'n';
DESCRIBE o;
DUMP o;
g = GROUP a BY m#'n';
o = FOREACH g GENERATE group, COUNT(a);
DUMP o;
