r = LOAD 'u.tsv' AS (a:int, b:float, c:chararray, d:boolean, e:tuple(), f:bag{}, g:map[]);
DESCRIBE r;
DUMP r;
r = LOAD 'u.tsv' AS (a:long, b:double, c:long, d:chararray, e:(x:int, y), f:{(x:chararray)}, g:map[chararray]);
DUMP r;
