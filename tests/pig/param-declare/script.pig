pets = LOAD 'pets.tsv' AS (id:int, name:chararray, kind:chararray, age:int, kg:double);
%default N 3
%declare K 'cat'
%declare P '${K}_$N'
o = FILTER pets BY age > $N AND kind == '$K';
o = FOREACH o GENERATE name, '$P', '\$x';
DUMP o;
