r = LOAD 't.tsv' AS (s:chararray, n:int, d:double, t:datetime);
g = GROUP r ALL;
o = FOREACH g GENERATE SUM(r.n), AVG(r.n), MAX(r.d), MIN(r.d), SUM(r.d), MAX(r.t), MIN(r.t), MAX(r.s);
DUMP o;
o = FILTER r BY d > 1.0;
DUMP o;
